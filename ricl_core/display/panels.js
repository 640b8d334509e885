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

const canAnimate = ({ type }) => ["scatter", "bar"].includes(type);

// All of a figure but the names and the arrays that can change without moving an axis.
function frameOf({ data, layout }) {
  const [x, y] = [layout.xaxis?.range, layout.yaxis?.range];
  const frame = ({ name, ...trace }) => {
    if (!canAnimate(trace)) return { ...trace, z: trace.z?.map?.((row) => row?.length) };
    const onFixedAxes = { x, y, error_x: x, error_y: y, marker: x && y && trace.type === "scatter" };
    return Object.entries(trace).map(([key, part]) => [key, onFixedAxes[key] ? withoutArrays(part) : part]);
  };
  return JSON.stringify([layout, data.map(frame)]);
}

function addPanel(panels) {
  panels.insertAdjacentHTML("beforeend", '<div><div class="key"></div><div></div></div>');
  const box = panels.lastElementChild;
  const [legend, plot] = box.children;
  const sketch = new Sketch(plot);
  let wanted, shownText, plotlyLayout, plotlyFrame;
  let queue = Promise.resolve();

  // Tries the cheapest way first: a sketch, then Plotly on the marks alone, then Plotly on everything.
  async function draw(maySketch) {
    const width = box.clientWidth || 600;
    const text = JSON.stringify({ data: wanted.data, layout: { ...wanted.layout, width, showlegend: false } });
    if (text === shownText && (maySketch || !sketch.showing)) return;
    shownText = text;
    const figure = JSON.parse(text); // a copy, because Plotly writes into it
    const { data, layout } = figure;
    const [frame, layoutText] = [frameOf(figure), JSON.stringify(layout)];
    legend.replaceChildren(...data.filter((t) => t.name && t.showlegend !== false).map(legendEntry));
    const pinnedAxes = layout.xaxis?.range && layout.yaxis?.range && layoutText === plotlyLayout;
    if (maySketch && (pinnedAxes || frame === plotlyFrame) && sketch.show(figure)) return;
    sketch.remove();
    if (frame === plotlyFrame && data.every(canAnimate)) {
      const atOnce = { frame: { duration: 0, redraw: false }, transition: { duration: 0 } };
      await Plotly.animate(plot, { data }, atOnce);
    } else await Plotly.react(plot, data, layout, { displayModeBar: false });
    [plotlyLayout, plotlyFrame] = [layoutText, frame];
    sketch.learn(JSON.parse(text).data);
  }

  // One drawing at a time, and always of the latest figure.
  function enqueue(maySketch) {
    box.ariaBusy = true;
    const mine = (queue = queue.then(() => draw(maySketch)).catch(console.error));
    mine.then(() => (box.ariaBusy = queue !== mine));
  }

  // Hover labels come from Plotly's own data, so it catches up when a pointer arrives.
  for (const event of ["pointermove", "pointerdown"]) {
    plot.addEventListener(event, () => sketch.showing && enqueue(false));
  }
  return (figure) => {
    wanted = figure;
    enqueue(true);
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
