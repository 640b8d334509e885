// Draws one state of an explorer, for both static.js and live.js.

const GLYPHS = {
  square: "■", star: "★", diamond: "◆", "triangle-up": "▲", x: "✖", cross: "✚",
  "circle-open": "○", "square-open": "□", "diamond-open": "◇",
};

function readout([name, text]) {
  const item = document.createElement(name ? "span" : "p");
  const value = document.createElement(name ? "b" : "span");
  value.textContent = text;
  item.append(name ? `${name} ` : "", value);
  return item;
}

// Plotly's own legend is a large part of a redraw, and squeezes the plot on a phone.
function legendEntry({ name, line, marker, mode, type }) {
  const item = document.createElement("span");
  const swatch = document.createElement("i");
  swatch.style.color = marker?.color ?? line?.color;
  if (type === "bar") swatch.textContent = "■";
  else if (mode === "markers") swatch.textContent = GLYPHS[marker?.symbol] ?? "●";
  else swatch.className = `stroke ${line?.dash ?? "solid"}`;
  item.append(swatch, name);
  return item;
}

// All of a figure but the arrays that can change without moving an axis.
function frameOf({ data, layout }) {
  const [x, y] = [layout.xaxis?.range, layout.yaxis?.range];
  const onFixedAxes = { x, y, error_x: x, error_y: y, marker: x && y };
  const withoutArrays = (part) => JSON.stringify(part, (_, value) => (Array.isArray(value) ? 0 : value));
  const frame = (trace) =>
    ["scatter", "bar"].includes(trace.type)
      ? Object.entries(trace).map(([key, part]) => [key, onFixedAxes[key] ? withoutArrays(part) : part])
      : trace;
  return JSON.stringify([layout, data.map(frame)]);
}

function addPanel(panels) {
  panels.insertAdjacentHTML("beforeend", '<div><div class="key"></div><div></div></div>');
  const box = panels.lastElementChild;
  const [legend, plot] = box.children;
  let wanted, drawnText, drawnFrame;
  let queue = Promise.resolve();

  function draw() {
    const layout = { ...wanted.layout, width: box.clientWidth || 600, showlegend: false };
    const text = JSON.stringify({ data: wanted.data, layout });
    if (text === drawnText) return;
    const figure = JSON.parse(text); // a copy, because Plotly writes into it
    const frame = frameOf(figure);
    const sameFrame = frame === drawnFrame;
    [drawnText, drawnFrame] = [text, frame];
    if (sameFrame) {
      // Only the curves move, so skip the axes, which are half of a redraw.
      const atOnce = { frame: { duration: 0, redraw: false }, transition: { duration: 0 } };
      return Plotly.animate(plot, { data: figure.data }, atOnce);
    }
    legend.replaceChildren(...figure.data.filter((t) => t.name && t.showlegend !== false).map(legendEntry));
    return Plotly.react(plot, figure.data, figure.layout, { displayModeBar: false });
  }

  // One drawing at a time, and always of the latest figure.
  return (figure) => {
    wanted = figure;
    queue = queue.then(draw).catch(console.error);
  };
}

// Shows `currentState()` in `root`, now and after each resize. Returns the function that shows it again.
function showExplorer(root, currentState) {
  const panels = root.querySelector(".panels");
  const painters = [];

  function show() {
    const { figures, readouts } = currentState();
    while (painters.length < figures.length) painters.push(addPanel(panels));
    [...panels.children].forEach((box, i) => (box.style.display = i < figures.length ? "" : "none"));
    figures.forEach((figure, i) => painters[i](figure));
    root.querySelector(".readouts").replaceChildren(...readouts.map(readout));
  }

  new ResizeObserver(() => requestAnimationFrame(show)).observe(panels);
  show();
  return show;
}
