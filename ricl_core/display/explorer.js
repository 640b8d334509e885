// Draws the explorers that static.py embeds: the sliders pick one precomputed state.
"use strict";

const GLYPHS = {
  square: "■", star: "★", diamond: "◆", "triangle-up": "▲", x: "✖", cross: "✚",
  "circle-open": "○", "square-open": "□", "diamond-open": "◇",
};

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

  // Plotly's own legend is a large part of a redraw, and squeezes the plot on a phone.
  function key({ name, line, marker, mode, type }) {
    const item = document.createElement("span");
    const swatch = document.createElement("i");
    swatch.style.color = marker?.color ?? line?.color;
    if (type === "bar") swatch.textContent = "■";
    else if (mode === "markers") swatch.textContent = GLYPHS[marker?.symbol] ?? "●";
    else swatch.className = `stroke ${line?.dash ?? "solid"}`;
    item.append(swatch, name);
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
    while (panels.children.length < figures.length) {
      panels.insertAdjacentHTML("beforeend", '<div><div class="key"></div><div></div></div>');
    }
    figures.forEach((index, i) => {
      const width = panels.children[i].clientWidth || 600;
      if (drawn[i] === `${index} ${color} ${width}`) return;
      drawn[i] = `${index} ${color} ${width}`;
      const { data, layout } = expand(index);
      const [legend, plot] = panels.children[i].children;
      legend.replaceChildren(...data.filter((trace) => trace.name && trace.showlegend !== false).map(key));
      Object.assign(layout, { width, showlegend: false, font: { ...layout.font, color } });
      Plotly.react(plot, data, layout, { displayModeBar: false });
    });
    root.querySelector(".readouts").replaceChildren(...expand(state.readouts).map(readout));
  }

  root.addEventListener("input", draw);
  new MutationObserver(draw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(panels);
  draw();
}

document.querySelectorAll("figure.explorer").forEach(startExplorer);
