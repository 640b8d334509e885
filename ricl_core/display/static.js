// Runs the explorers that static.py embeds: the sliders pick one precomputed state.

import { part } from "./elements.js";
import { showExplorer } from "./panels.js";
import { letFingersScroll } from "./touch.js";

/** @param {HTMLElement} root */
function start(root) {
  const { stops, states, pool } = JSON.parse(part(root, "script").innerHTML);
  const inputs = [...root.querySelectorAll("input")];
  inputs.forEach(letFingersScroll);

  /** @type {(index: number) => any} */
  const expand = (index) => {
    const entry = pool[index];
    if (Array.isArray(entry)) return entry[0] === 0 ? entry.slice(1).map(expand) : entry[1];
    return Object.fromEntries(Object.entries(entry).map(([key, child]) => [key, expand(child)]));
  };

  const readSliders = () => {
    let position = 0;
    inputs.forEach((input, i) => {
      position = position * stops[i].length + input.valueAsNumber;
      root.querySelectorAll("output")[i].value = input.ariaValueText = stops[i][input.valueAsNumber];
    });
    return expand(states[position]);
  };

  root.addEventListener("input", showExplorer(root, readSliders));
}

// In Colab each explorer carries a copy of this script, and those of one cell share a page.
const unstarted = [...document.querySelectorAll("figure.explorer")].filter((root) => !root.querySelector(".panel"));
for (const root of unstarted) start(/** @type {HTMLElement} */ (root));
