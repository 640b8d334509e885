// The frame that every chart of "Train it" shares.

import { caption, line, svg } from "./dom.js";

/**
 * @typedef {object} Axis
 * @property {number} from
 * @property {number} to
 * @property {number[]} ticks
 * @property {(value: number) => number} [warp] Such as a logarithm.
 * @property {(value: number) => string} [text] How a tick is written.
 */

const WIDTH = 340;
const MARGIN = { left: 38, right: 14, top: 12, bottom: 34 };

export class Axes {
  /** @param {string} label @param {string} xTitle @param {number} height */
  constructor(label, xTitle, height = 170) {
    this.bottom = height - MARGIN.bottom;
    this.grid = svg("g");
    // A curve that leaves the chart is cut off there.
    this.marks = svg("svg", { width: WIDTH, height: this.bottom + 7, overflow: "hidden" });
    const title = caption("pg-tick", [(MARGIN.left + WIDTH - MARGIN.right) / 2, height - 7], xTitle);
    this.element = svg(
      "svg",
      { class: "pg-chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "group", "aria-label": label },
      this.grid,
      title,
      this.marks,
    );
    /** @type {Axis} */
    this.x = { from: 0, to: 1, ticks: [] };
    this.y = this.x;
  }

  /** @param {Axis} x @param {Axis} y */
  rule(x, y) {
    Object.assign(this, { x, y });
    const columns = x.ticks.map((tick) =>
      caption("pg-tick", [this.at(tick, y.from)[0], this.bottom + 12], (x.text ?? String)(tick)),
    );
    const rows = y.ticks.flatMap((tick) => {
      const [left, right] = [this.at(x.from, tick), this.at(x.to, tick)];
      return [
        line("pg-grid", [left, right]),
        caption("pg-tick pg-end", [left[0] - 6, left[1]], (y.text ?? String)(tick)),
      ];
    });
    this.grid.replaceChildren(...columns, ...rows);
  }

  /** The pixel of a point. @param {number} x @param {number} y */
  at(x, y) {
    return [
      MARGIN.left + fraction(this.x, x) * (WIDTH - MARGIN.left - MARGIN.right),
      this.bottom - fraction(this.y, y) * (this.bottom - MARGIN.top),
    ];
  }

  /** How far up the chart a pixel is, from 0 to 1. @param {number[]} pixel */
  heightOf([, y]) {
    return (this.bottom - y) / (this.bottom - MARGIN.top);
  }
}

/** @type {(count: number) => Axis} */
export const featureAxis = (count) => ({
  from: 0.5,
  to: count + 0.5,
  ticks: Array.from({ length: count }, (_, i) => i + 1),
});

/**
 * Whole powers of ten around the values.
 * @param {number} least @param {number} most @returns {Axis}
 */
export function logAxis(least, most) {
  const [low, high] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  const ticks = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  /** @type {(tick: number) => string} */
  const text = (tick) => (tick < 0.001 ? tick.toExponential() : String(tick));
  return { from: 10 ** low, to: 10 ** high, ticks, warp: Math.log10, text };
}

/** @param {Axis} axis @param {number} value */
function fraction({ from, to, warp = Number }, value) {
  return (warp(value) - warp(from)) / (warp(to) - warp(from));
}
