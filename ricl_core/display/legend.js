// A legend of buttons that hide and show traces. Plotly's own squeezes the plot on a phone, and takes no keys.

import { element } from "./elements.js";

/** @type {Record<string, string>} */
const GLYPHS = {
  square: "■",
  star: "★",
  diamond: "◆",
  "triangle-up": "▲",
  x: "✖",
  cross: "✚",
  "circle-open": "○",
  "square-open": "□",
  "diamond-open": "◇",
};

/** @param {Trace} trace */
function swatch({ line, marker, mode, type }) {
  const mark = element("i", "");
  mark.ariaHidden = "true";
  mark.style.color = marker?.color ?? line?.color;
  if (type === "bar") mark.textContent = "■";
  else if (mode === "markers") mark.textContent = GLYPHS[marker?.symbol] ?? "●";
  else {
    mark.className = `stroke ${line?.dash ?? "solid"}`;
    mark.textContent = "━"; // seen only in an untrusted notebook, which loses its style sheet
  }
  return mark;
}

/**
 * Whether `marks` are unnamed markers that pick out points of `curve`, in its colour.
 * @param {Trace} marks
 * @param {Trace} curve
 */
function sitsOn(marks, curve) {
  if (marks.name || marks.legendgroup || marks.mode !== "markers" || !curve.name) return false;
  if (!curve.mode?.includes("lines") || marks.marker?.color !== curve.line?.color) return false;
  /** @type {(trace: Trace) => string[]} */
  const places = ({ x, y }) => Array.from(x ?? [], (value, i) => `${value} ${y[i]}`);
  const onCurve = new Set(places(curve));
  return places(marks).every((place) => onCurve.has(place));
}

/**
 * What each trace is known by from one state to the next. A slider may turn "Depth 3" into "Depth 4".
 * @param {Trace[]} traces
 * @returns {string[]}
 */
function identities(traces) {
  const words = traces.map(({ name }) => (name ?? "").replace(/\d[\d.,]*/g, "#"));
  return traces.map((trace, i) => {
    const namesakes = words.slice(0, i).filter((earlier) => earlier === words[i]);
    return trace.legendgroup ?? `${words[i]} ${namesakes.length}`;
  });
}

export class Legend {
  box = element("div", "key");
  /** @type {Set<string>} */
  #hidden = new Set();
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
  }

  /**
   * Lists the traces, and returns them with those that the reader has hidden marked so.
   * A marker that sits on a curve is hidden with it, and takes its name.
   * @param {Trace[]} traces
   */
  update(traces) {
    const names = identities(traces);
    const focused = [...this.box.children].findIndex((button) => button === document.activeElement);
    const buttons = traces.flatMap((trace, i) =>
      trace.name && trace.showlegend !== false ? [this.#button(trace, names[i])] : [],
    );
    this.box.replaceChildren(...buttons);
    buttons[focused]?.focus({ preventScroll: true });
    return traces.map((trace, i) => {
      const curve = traces.findIndex((other) => sitsOn(trace, other));
      const owner = curve < 0 ? i : curve;
      const named = { ...trace, name: traces[owner].name };
      return this.#hidden.has(names[owner]) ? { ...named, visible: false } : named;
    });
  }

  /**
   * @param {Trace} trace
   * @param {string} identity
   */
  #button(trace, identity) {
    const button = element("button", "", swatch(trace), trace.name);
    button.ariaPressed = String(!this.#hidden.has(identity));
    button.onclick = () => {
      if (!this.#hidden.delete(identity)) this.#hidden.add(identity);
      this.#redraw();
    };
    return button;
  }
}
