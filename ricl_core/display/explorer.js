// Draws the explorers that static.py embeds: the sliders pick one precomputed state.
"use strict";

function startExplorer(root) {
  const { stops, states, pool } = JSON.parse(root.querySelector("script").textContent);
  const inputs = [...root.querySelectorAll("input")];
  const panels = root.querySelector(".panels");
  const drawn = [];

  // Fresh objects each time, because Plotly writes into the ones that it is given.
  function expand(index) {
    const entry = pool[index];
    if (!Array.isArray(entry)) {
      return Object.fromEntries(Object.entries(entry).map(([key, child]) => [key, expand(child)]));
    }
    if (entry[0] === 0) return entry.slice(1).map(expand);
    return Array.isArray(entry[1]) ? entry[1].slice() : entry[1];
  }

  function readout([name, text]) {
    const item = document.createElement(name ? "span" : "p");
    const value = document.createElement(name ? "b" : "span");
    value.textContent = text;
    item.append(name ? `${name} ` : "", value);
    return item;
  }

  function draw() {
    let position = 0;
    inputs.forEach((input, i) => {
      position = position * stops[i].length + input.valueAsNumber;
      input.nextElementSibling.textContent = stops[i][input.valueAsNumber];
      input.setAttribute("aria-valuetext", stops[i][input.valueAsNumber]);
    });
    const state = pool[states[position]];
    const figures = pool[state.figures].slice(1);
    const color = document.documentElement.dataset.theme === "dark" ? "#ced6dd" : "#30363d";
    while (panels.children.length < figures.length) panels.append(document.createElement("div"));
    figures.forEach((index, i) => {
      if (drawn[i] === `${index} ${color}`) return;
      drawn[i] = `${index} ${color}`;
      const { data, layout } = expand(index);
      layout.font = { ...layout.font, color };
      Plotly.react(panels.children[i], data, layout, { displayModeBar: false, responsive: true });
    });
    root.querySelector(".readouts").replaceChildren(...expand(state.readouts).map(readout));
  }

  root.addEventListener("input", draw);
  new MutationObserver(draw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  draw();
  // A plot inside a folded solution has no width until it is opened.
  let width = panels.clientWidth;
  new ResizeObserver(() => {
    if (!panels.clientWidth || panels.clientWidth === width) return;
    width = panels.clientWidth;
    for (const panel of panels.children) Plotly.Plots.resize(panel);
  }).observe(panels);
}

document.querySelectorAll("figure.explorer").forEach(startExplorer);
