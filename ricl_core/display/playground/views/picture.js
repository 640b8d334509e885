// The playground as HTML that needs no script, for a saved notebook.

import { html } from "./dom.js";

/** @param {HTMLElement} root */
export function pictureOf(root) {
  const copy = /** @type {HTMLElement} */ (root.cloneNode(true));
  const canvases = root.querySelectorAll("canvas");
  copy.querySelectorAll("canvas").forEach((blank, i) => {
    blank.replaceWith(html("img", { src: canvases[i].toDataURL(), alt: "" }));
  });
  copy.querySelectorAll("input").forEach((input) => input.setAttribute("value", input.value));
  copy.querySelectorAll("input, button").forEach((control) => control.setAttribute("disabled", ""));
  return copy.outerHTML;
}
