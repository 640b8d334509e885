// Runs the explorers that static.py embeds: the sliders pick one precomputed state.
"use strict";

for (const root of document.querySelectorAll("figure.explorer")) {
  const { stops, states, pool } = JSON.parse(root.querySelector("script").textContent);
  const inputs = [...root.querySelectorAll("input")];

  const expand = (index) => {
    const entry = pool[index];
    if (Array.isArray(entry)) return entry[0] === 0 ? entry.slice(1).map(expand) : entry[1];
    return Object.fromEntries(Object.entries(entry).map(([key, child]) => [key, expand(child)]));
  };

  const readSliders = () => {
    let position = 0;
    inputs.forEach((input, i) => {
      position = position * stops[i].length + input.valueAsNumber;
      input.nextElementSibling.textContent = stops[i][input.valueAsNumber];
      input.setAttribute("aria-valuetext", stops[i][input.valueAsNumber]);
    });
    return expand(states[position]);
  };

  root.addEventListener("input", showExplorer(root, readSliders));
}
