// The quickest redraw: copies of the marks that Plotly drew earlier, moved to where the new data puts them.
// Plotly styles every mark and this file only places it. A figure with anything else in it is left to Plotly.

const PLAIN_KEYS = ["type", "x", "y", "name", "showlegend", "mode", "line", "marker", "fill", "fillcolor", "opacity"];
const FARTHEST_PIXEL = 1e4; // Plotly cuts longer lines short, because their dashes are slow to paint

const withoutArrays = (part) => JSON.stringify(part, (_, value) => (Array.isArray(value) ? 0 : value));

function isPlainCurve(trace) {
  const { type, x, y, mode, line, marker, fill } = trace;
  return (
    type === "scatter" && mode && Array.isArray(x) && x.length === y?.length &&
    Object.keys(trace).every((key) => PLAIN_KEYS.includes(key)) &&
    line?.color && !line.shape && !Array.isArray(marker?.color) && [undefined, "toself"].includes(fill)
  );
}

function isPlainHeatmap({ type, x = [], y = [], z, zmin, zmax, colorscale, zsmooth, xgap, ygap }, layout) {
  return (
    type === "heatmap" && Array.isArray(z) && zmin < zmax && Array.isArray(colorscale) &&
    [x, y].flat().every((label) => typeof label === "string") &&
    !(zsmooth || xgap || ygap || layout.xaxis?.range || layout.yaxis?.range)
  );
}

const curveStyle = ({ name, showlegend, ...trace }) => withoutArrays(trace);
const pointStyle = ({ marker = {} }, i) =>
  JSON.stringify(marker, (_, value) => (Array.isArray(value) ? value[i] : value));

function copyCurve(trace, { xaxis, yaxis }, known) {
  if (!known) return null;
  const pixels = trace.x.map((x, i) => [xaxis.d2p(x), yaxis.d2p(trace.y[i])]);
  if (!pixels.flat().every((pixel) => Math.abs(pixel) < FARTHEST_PIXEL)) return null;
  const copy = known.curve.cloneNode(true);
  if (trace.mode.includes("lines") && copy.querySelectorAll(".js-line").length !== 1) return null;
  const path = pixels.length ? `M${pixels.join("L")}` : "";
  copy.querySelector(".js-line")?.setAttribute("d", path);
  copy.querySelector(".js-fill")?.setAttribute("d", path && `${path}Z`);
  for (const [i, pixel] of trace.mode.includes("markers") ? pixels.entries() : []) {
    const point = known.points.get(pointStyle(trace, i))?.cloneNode();
    if (!point) return null;
    point.setAttribute("transform", `translate(${pixel})`);
    copy.querySelector(".points").append(point);
  }
  return copy;
}

function copyHeatmap({ z, zmin, zmax, colorscale }, { xaxis, yaxis }, image) {
  const canvas = (width, height) =>
    Object.assign(document.createElement("canvas"), { width, height }).getContext("2d", { willReadFrequently: true });
  const [scale, cells] = [canvas(256, 1), canvas(z[0].length, z.length)];
  const gradient = scale.createLinearGradient(0, 0, 256, 0);
  for (const stop of colorscale) gradient.addColorStop(...stop);
  scale.fillStyle = gradient;
  scale.fillRect(0, 0, 256, 1);
  const colours = scale.getImageData(0, 0, 256, 1).data;
  const inScreenOrder = (cellsAlong, axis) => (axis.c2p(0) < axis.c2p(1) ? cellsAlong : [...cellsAlong].reverse());
  const picture = cells.createImageData(z[0].length, z.length);
  inScreenOrder(z, yaxis).flatMap((row) => inScreenOrder(row, xaxis)).forEach((value, i) => {
    const shade = Math.round(255 * Math.min(1, Math.max(0, (value - zmin) / (zmax - zmin))));
    if (value !== null) picture.data.set(colours.subarray(4 * shade, 4 * shade + 4), 4 * i);
  });
  cells.putImageData(picture, 0, 0);
  const copy = image.cloneNode();
  copy.setAttribute("href", cells.canvas.toDataURL());
  copy.style.imageRendering = "pixelated";
  return copy;
}

class Sketch {
  #plot;
  #styles = new Map();
  #original; // Plotly's own layer, hidden while the sketch lies beside it

  constructor(plot) {
    this.#plot = plot;
  }

  get showing() {
    return Boolean(this.#original);
  }

  // Remembers how Plotly has just drawn these traces.
  learn(data) {
    const groups = this.#plot.querySelectorAll(".scatterlayer > .trace");
    if (groups.length !== data.length) return;
    data.forEach((trace, t) => {
      if (!isPlainCurve(trace)) return;
      const curve = groups[t].cloneNode(true);
      const points = this.#styles.get(curveStyle(trace))?.points ?? new Map();
      const drawn = curve.querySelectorAll(".point");
      if (drawn.length === trace.x.length) drawn.forEach((point, i) => points.set(pointStyle(trace, i), point));
      drawn.forEach((point) => point.remove());
      this.#styles.set(curveStyle(trace), { curve, points });
    });
  }

  // Shows the figure on the axes that are there, and says whether it could.
  show({ data, layout }) {
    const layers = this.#plot.querySelectorAll(".mlayer");
    if (layers.length !== 1) return false;
    const [original] = layers;
    const [axes, image] = [this.#plot._fullLayout, original.querySelector("image")];
    const copies = data.map((trace) => {
      if (image) return data.length === 1 && isPlainHeatmap(trace, layout) && copyHeatmap(trace, axes, image);
      return isPlainCurve(trace) && copyCurve(trace, axes, this.#styles.get(curveStyle(trace)));
    });
    if (!copies.every(Boolean)) return false;
    this.remove();
    const layer = document.createElementNS(original.namespaceURI, "g");
    layer.classList.add("sketch");
    layer.append(...copies);
    original.after(layer);
    original.style.display = "none";
    this.#original = original;
    return true;
  }

  remove() {
    this.#original?.nextSibling.remove();
    this.#original?.style.removeProperty("display");
    this.#original = undefined;
  }
}
