// The playground as one image, which is all that an untrusted notebook leaves whole.

import { html, svg } from "./dom.js";

const WIDTH = 960;

/** @param {HTMLElement} root @param {string} styleSheet */
export function pictureOf(root, styleSheet) {
  const copy = /** @type {HTMLElement} */ (root.cloneNode(true));
  const canvases = root.querySelectorAll("canvas");
  copy.querySelectorAll("canvas").forEach((blank, i) => {
    blank.replaceWith(html("img", { src: canvases[i].toDataURL(), alt: "" }));
  });
  copy.querySelectorAll("input").forEach((input) => input.setAttribute("value", input.value));
  copy.querySelectorAll("input, button").forEach((control) => control.setAttribute("disabled", ""));

  // The copy is measured, since a cell that is out of sight may have no size. An image inherits no theme.
  copy.style.width = `${WIDTH}px`;
  const theme = getComputedStyle(document.body.appendChild(copy));
  for (const name of ["--ink", "--paper", "font-family"])
    copy.style.setProperty(name, theme.getPropertyValue(name));
  copy.style.background = "var(--paper)";
  const size = { width: WIDTH, height: copy.offsetHeight };
  const image = svg("svg", size, svg("foreignObject", size, html("style", {}, styleSheet), copy));

  const src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(image))}`;
  const statuses = [...copy.querySelectorAll(".pg-status")].map((status) => status.textContent);
  return html("img", { src, alt: ["The playground, as it was left.", ...statuses].join(" ") }).outerHTML;
}
