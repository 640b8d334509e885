// Reading a plot with the arrow keys: left and right go along a trace, and up and down go to another.

import { element } from "./elements.js";

/** @typedef {{ point: Point, words: string[] }} Reading */

/** @type {Record<string, [number, number]>} */
const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [0, -10],
  PageDown: [0, 10],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

/** @type {(index: number, list: unknown[]) => number} */
const clamp = (index, list) => Math.max(0, Math.min(index, list.length - 1));

/** @param {Trace} trace */
export const isReadable = (trace) =>
  trace.visible !== false && trace.hoverinfo !== "skip" && Array.isArray(trace.z ?? trace.y);

/**
 * One row for a curve, and one for each row of a heat map, from the top. Gaps are left out.
 * @param {Trace} trace
 * @param {number} curveNumber
 * @param {Figure["layout"]} layout
 * @returns {Reading[][]}
 */
function rowsOf(trace, curveNumber, layout) {
  /** @type {(axis: string, i: number) => string} */
  const said = (axis, i) => `${layout[`${axis}axis`].title?.text || axis} ${trace[axis]?.[i] ?? i}`;
  /** @type {(axis: string, i: number) => number} */
  const place = (axis, i) => (layout[`${axis}axis`].type === "category" ? i : (trace[axis]?.[i] ?? i));
  /** @type {(values: unknown[], read: (i: number) => Reading) => Reading[]} */
  const row = (values, read) => values.flatMap((value, i) => (value === null ? [] : [read(i)]));

  /** @type {(i: number) => Reading} */
  const mark = (i) => ({
    point: { curveNumber, pointNumber: i },
    words: [trace.name, said("x", i), said("y", i)],
  });
  if (!trace.z) return [row(trace.y, mark)];

  /** @type {(j: number, i: number) => Reading} */
  const cell = (j, i) => ({
    point: { curveNumber, xval: place("x", i), yval: place("y", j) },
    words: [said("x", i), said("y", j), `value ${trace.z[j][i]}`],
  });
  const rows = Array.from(trace.z, (values, j) => row(values, (i) => cell(j, i)));
  const [bottom, top] = layout.yaxis.range;
  return bottom > top ? rows : rows.reverse();
}

export class KeyboardReader {
  /** For a screen reader. Others see the hover label. */
  spoken = Object.assign(element("div", "spoken"), { ariaLive: "polite" });
  #row = 0;
  #column = -1;

  /**
   * The point that `key` moves to, if it is one of ours.
   * @param {string} key
   * @param {Figure} figure as Plotly has drawn it, with the axes' types and ranges filled in
   */
  move(key, { data, layout }) {
    const rows = data
      .flatMap((trace, i) => (isReadable(trace) ? rowsOf(trace, i, layout) : []))
      .filter((row) => row.length);
    if (!(key in MOVES) || !rows.length) return undefined;
    const [down, right] = MOVES[key];
    this.#row = clamp(this.#row + down, rows);
    const row = rows[this.#row];
    // The column outlasts a short row, so that curves can be compared at one x.
    if (right) this.#column = clamp(Math.min(this.#column, row.length - 1) + right, row);
    const { point, words } = row[clamp(this.#column, row)];
    this.spoken.textContent = words.filter(Boolean).join(", ").replace(/<\/?(sub|sup|i|b|br)>/g, " ");
    return point;
  }
}
