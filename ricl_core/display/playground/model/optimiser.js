// Adam leaves the saddle at zero, and then BFGS, which suits so few weights, converges.

import { add, apply, dot, norm, scale } from "./maths.js";

/** @import { Matrix, Vector, Weights } from "./maths.js" */
/** @typedef {{position: Vector, weights: Weights, loss: number, gradient: Vector}} Point */
/** @typedef {(position: Vector) => Point} Objective */

const ADAM_STEPS = 20;
const ADAM_RATE = 0.01;
const FIRST_STRIDE = 0.05; // of BFGS, before it knows any curvature
const LONGEST_STRIDE = 0.5;
const LEAST_GAIN = 1e-9;

/** @type {(point: Point) => boolean} */
const overflowed = ({ loss, gradient }) => !Number.isFinite(loss + norm(gradient));

/**
 * Yields each step, until the loss stops falling.
 * @param {Objective} objective @param {Point} first
 */
export function* minimise(objective, first) {
  if (overflowed(first)) return;
  const pastSaddle = yield* adam(objective, first);
  yield* bfgs(objective, pastSaddle);
}

/** @param {Objective} objective @param {Point} point @returns {Generator<Point, Point>} */
function* adam(objective, point) {
  let momentum = scale(point.gradient, 0);
  let variance = momentum;
  for (let step = 1; step <= ADAM_STEPS; step++) {
    const squares = point.gradient.map((slope) => slope * slope);
    momentum = add(scale(momentum, 0.9), point.gradient, 0.1);
    variance = add(scale(variance, 0.999), squares, 0.001);
    const move = momentum.map((value, i) => value / (Math.sqrt(variance[i] / (1 - 0.999 ** step)) + 1e-8));
    const next = objective(add(point.position, move, -ADAM_RATE / (1 - 0.9 ** step)));
    if (overflowed(next) || next.loss > 2 * point.loss) break; // BFGS can back away from a cliff; Adam cannot
    point = next;
    yield point;
  }
  return point;
}

/** @param {Objective} objective @param {Point} point @returns {Generator<Point, void>} */
export function* bfgs(objective, point) {
  /** @type {Matrix | null} */
  let inverseHessian = null;
  for (;;) {
    const downhill = scale(point.gradient, -1);
    const move = inverseHessian
      ? apply(inverseHessian, downhill)
      : scale(downhill, FIRST_STRIDE / norm(downhill));
    const next = backtrack(objective, point, move);
    if (next) {
      inverseHessian = learnCurvature(inverseHessian, point, next);
      point = next;
      yield point;
    } else if (inverseHessian) {
      inverseHessian = null; // it may be stale, so try once more without it
    } else {
      return;
    }
  }
}

/**
 * Shortens the move until the loss falls as its slope promises.
 * @param {Objective} objective @param {Point} point @param {Vector} move
 */
function backtrack(objective, point, move) {
  const promised = -dot(point.gradient, move);
  for (let part = Math.min(1, LONGEST_STRIDE / norm(move)); part * promised > LEAST_GAIN; part /= 3) {
    const next = objective(add(point.position, move, part));
    if (!overflowed(next) && point.loss - next.loss > 1e-4 * part * promised) return next;
  }
  return null;
}

/**
 * The BFGS update of the inverse Hessian.
 * @param {Matrix | null} H @param {Point} from @param {Point} to @returns {Matrix | null}
 */
function learnCurvature(H, from, to) {
  const s = add(to.position, from.position, -1);
  const y = add(to.gradient, from.gradient, -1);
  const curvature = dot(s, y);
  if (!(curvature > 0)) return H;
  H ??= s.map((_, i) => s.map((__, j) => Number(i === j)));
  const Hy = apply(H, y);
  const stretch = 1 + dot(y, Hy) / curvature;
  return H.map((row, i) =>
    row.map((value, j) => value + (stretch * s[i] * s[j] - Hy[i] * s[j] - s[i] * Hy[j]) / curvature),
  );
}
