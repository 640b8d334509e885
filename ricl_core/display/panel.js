// One plot, which keeps the reader's zoom, legend choices and hover label while its figure changes.

import { element } from "./elements.js";
import { isReadable, KeyboardReader } from "./keyboard.js";
import { Legend } from "./legend.js";
import { markerUnder } from "./markers.js";

const AXES = ["xaxis", "yaxis"];
const UNMEASURED_WIDTH = 600; // inside a closed fold, or before the panel is in the page
const CLEAR = "rgba(0,0,0,0)"; // the page shows through, and panels.css gives the text its colour
// A screen reader passes the arrow keys on to an application.
const READABLE = { tabIndex: 0, role: "application", ariaLabel: "Plot. The arrow keys read its values." };
const PICTURE = { tabIndex: -1, role: null, ariaLabel: null };
const CONFIG = {
  displayModeBar: false,
  doubleClick: false, // Plotly would go back to the first state's axes
  showAxisDragHandles: false,
  showAxisRangeEntryBoxes: false,
  showTips: false,
};

/** @param {Figure} figure */
const quantities = ({ layout }) =>
  JSON.stringify(AXES.map((axis) => [layout[axis]?.title, layout[axis]?.type]));

/**
 * Whether a trace may show inside the zoom. Only lines and points can be ruled out.
 * @param {Trace} trace
 * @param {Figure["layout"]} layout
 * @param {Map<string, number[]>} zoom
 */
function reaches(trace, layout, zoom) {
  if (trace.type !== "scatter" || trace.fill || !trace.x || !trace.y) return true;
  const span = trace.mode?.includes("lines") ? 2 : 1; // a segment may cross the window with both ends outside
  return trace.y.some((/** @type {unknown} */ _, /** @type {number} */ i) =>
    [...zoom].every(([axis, range]) => {
      const values = trace[axis[0]].slice(i, i + span);
      const ends = layout[axis].type === "log" ? values.map(Math.log10) : values;
      return !(Math.max(...ends) < Math.min(...range) || Math.min(...ends) > Math.max(...range));
    }),
  );
}

export class Panel {
  #plot = /** @type {Plot} */ (element("div", "plot"));
  #legend = new Legend(() => this.#draw());
  #zoomButton = element("button", "zoom", "Zoom");
  #resetButton = element("button", "reset", "Reset zoom");
  #reader = new KeyboardReader();
  box = element("div", "panel", this.#legend.box, this.#plot, this.#reader.spoken);

  /** @type {Figure} */
  #figure = { data: [], layout: {} };
  /** @type {Map<string, number[]>} */
  #zoom = new Map();
  /** @type {Point[]} */
  #hovered = [];
  #drawn = "";

  constructor() {
    this.#plot.before(element("div", "tools", this.#zoomButton, this.#resetButton));
    this.#resetButton.onclick = () => this.#resetZoom();
    this.#zoomButton.onclick = () => this.#letFingersZoom(!this.#fingersZoom);
    this.#letFingersZoom(false);
    // Plotly takes every touch that it sees, and the page would not scroll. A tap still arrives as a click.
    const shield = (/** @type {Event} */ touch) => this.#fingersZoom || touch.stopPropagation();
    this.#plot.addEventListener("touchstart", shield, { capture: true, passive: true });
    // A tap's label stays, although an idle mouse beside the touch screen seems to have left the plot.
    let tapped = false;
    this.#plot.addEventListener("pointerover", ({ pointerType }) => (tapped = pointerType === "touch"));
    this.#plot.addEventListener("mouseout", (out) => tapped && out.stopPropagation(), { capture: true });

    this.#plot.onkeydown = (press) => this.#readWithKey(press);
    this.#plot.onblur = () => this.#label([]);
  }

  /** @param {Figure} figure */
  show(figure) {
    const zoomStillServes =
      quantities(figure) === quantities(this.#figure) &&
      figure.data.some((trace) => reaches(trace, figure.layout, this.#zoom));
    if (!zoomStillServes) this.#zoom.clear();
    this.#figure = figure;
    this.#draw();
  }

  #draw() {
    const data = this.#legend.update(this.#figure.data);
    /** @type {Figure["layout"]} */
    const layout = {
      paper_bgcolor: CLEAR,
      plot_bgcolor: CLEAR,
      ...this.#figure.layout,
      width: this.box.clientWidth || UNMEASURED_WIDTH,
      showlegend: false,
    };
    for (const [axis, range] of this.#zoom) layout[axis] = { ...layout[axis], range, autorange: false };
    this.#resetButton.hidden = this.#zoom.size === 0;
    Object.assign(this.#plot, data.some(isReadable) ? READABLE : PICTURE);

    const text = JSON.stringify({ data, layout });
    if (text === this.#drawn) return;
    const [copy, hovered] = [JSON.parse(text), this.#hovered]; // Plotly writes into what it is given
    const redrawn = Plotly.react(this.#plot, copy.data, copy.layout, CONFIG);
    if (!this.#drawn) this.#listen();
    this.#drawn = text;
    // Not sooner: a redraw's last step looks under the pointer again, and would take the label away.
    if (hovered.length) redrawn.then(() => this.#hoverAgain(hovered, data));
  }

  #listen() {
    this.#plot.on("plotly_doubleclick", () => this.#resetZoom());
    this.#plot.on("plotly_relayout", (change) => this.#rememberZoom(change));
    this.#plot.on("plotly_beforehover", (pointer) => {
      const marker = markerUnder(this.#plot, pointer);
      if (marker) this.#label([marker]);
      return !marker; // false keeps Plotly from looking for itself
    });
    this.#plot.on("plotly_unhover", () => (this.#hovered = []));
    this.#plot.on("plotly_hover", (/** @type {{ points: Point[] }} */ { points }) => {
      // A heat map's cells stay under the pointer, and Plotly renews their labels itself.
      const marks = points.filter(({ pointNumber }) => !Array.isArray(pointNumber));
      this.#hovered = marks.map(({ curveNumber, pointNumber }) => ({ curveNumber, pointNumber }));
    });
  }

  /**
   * Moves the label to where its point is now, or it would keep the last state's numbers.
   * @param {Point[]} points
   * @param {Trace[]} data
   */
  #hoverAgain(points, data) {
    const remaining = points.filter(({ curveNumber, pointNumber }) => {
      const trace = data[curveNumber];
      if (!trace || trace.visible === false) return false;
      const value = trace.y?.[Number(pointNumber)];
      return value !== undefined && value !== null;
    });
    this.#label(remaining);
  }

  /** @param {Point[]} points */
  #label(points) {
    Plotly.Fx.unhover(this.#plot);
    this.#hovered = points;
    if (points.length) Plotly.Fx.hover(this.#plot, points);
  }

  /** @param {KeyboardEvent} press */
  #readWithKey(press) {
    if (press.altKey || press.ctrlKey || press.metaKey) return;
    const point = this.#reader.move(press.key, this.#plot);
    if (!point) return;
    press.preventDefault();
    press.stopPropagation(); // or JupyterLab would go to another cell
    this.#label([point]);
  }

  /** @param {Record<string, number>} change */
  #rememberZoom(change) {
    const zoomed = AXES.filter((axis) => `${axis}.range[0]` in change);
    if (!zoomed.length) return;
    for (const axis of zoomed) this.#zoom.set(axis, [change[`${axis}.range[0]`], change[`${axis}.range[1]`]]);
    this.#letFingersZoom(false);
    this.#draw();
  }

  #resetZoom() {
    this.#zoom.clear();
    this.#draw();
  }

  get #fingersZoom() {
    return this.#zoomButton.ariaPressed === "true";
  }

  /** @param {boolean} allowed */
  #letFingersZoom(allowed) {
    this.#zoomButton.ariaPressed = String(allowed);
    this.#zoomButton.textContent = allowed ? "Drag over the plot" : "Zoom";
  }
}
