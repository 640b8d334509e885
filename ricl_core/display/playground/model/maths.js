// The paper's mathematics: Eq. 4, the loss of Eq. 6 with its gradient, and the Bayes rules. Nothing here draws.

import { multiply, transform } from "./flat.js";

/** @typedef {number[]} Vector */
/** @typedef {Vector[]} Matrix A list of rows. */
/** @typedef {Matrix} Weights One row (p_x, p_y, q_x, q_y) for each layer (Eq. A2). */
/** @typedef {{x: Vector, y: number}} Example */
/** @typedef {{mean: Vector, variances: Vector}} Mixture μ, and the diagonal of Σ. */

/** @param {Vector} a @param {Vector} b */
export function dot(a, b) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

/** @type {(values: Vector) => number} */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {(values: Vector) => number} */
export const meanOf = (values) => sum(values) / values.length;

/** @type {(vector: Vector, factor: number) => Vector} */
export const scale = (vector, factor) => vector.map((value) => value * factor);

/** a + factor · b. @type {(a: Vector, b: Vector, factor?: number) => Vector} */
export const add = (a, b, factor = 1) => a.map((value, i) => value + factor * b[i]);

/** @type {(vector: Vector) => number} */
export const norm = (vector) => Math.hypot(...vector);

/** @type {(A: Matrix, vector: Vector) => Vector} */
export const apply = (A, vector) => A.map((row) => dot(row, vector));

/** @type {(A: Matrix) => Matrix} */
export const transpose = (A) => A[0].map((_, j) => A.map((row) => row[j]));

/** A Bᵀ. @type {(A: Matrix, B: Matrix) => Matrix} */
const timesTransposed = (A, B) => A.map((row) => apply(B, row));

/**
 * The vector at length one, or null if it is zero or has overflowed.
 * @param {Vector} vector
 */
export function unit(vector) {
  const length = norm(vector);
  return length > 0 && length < Infinity ? vector.map((value) => value / length) : null;
}

/**
 * A point of the plane, turned anticlockwise.
 * @param {Vector} point @param {number} degrees
 */
export function rotate([x, y], degrees) {
  const angle = (degrees * Math.PI) / 180;
  return [x * Math.cos(angle) - y * Math.sin(angle), x * Math.sin(angle) + y * Math.cos(angle)];
}

// The transformer, token by token.

/**
 * The diagonals of one layer's P and Q.
 * @param {Vector} layer @param {number} size d + 1
 */
export function diagonals([px, py, qx, qy], size) {
  return { p: [...Array(size - 1).fill(px), py], q: [...Array(size - 1).fill(qx), qy] };
}

/**
 * Eqs. 3 and 4. Each matrix lists the tokens, so it is the transpose of the paper's. The query comes last.
 * @param {Weights} weights @param {Example[]} demonstrations @param {Vector} query
 */
export function runLayers(weights, demonstrations, query) {
  const N = demonstrations.length;
  let tokens = [...demonstrations.map(({ x, y }) => [...x, y]), [...query, 0]];
  return weights.map((layer) => {
    const { p, q } = diagonals(layer, query.length + 1);
    const before = tokens;
    const visible = before.slice(0, N); // the mask M hides the query
    const keys = visible.map((token) => token.map((value, i) => q[i] * value));
    const values = visible.map((token) => token.map((value, i) => (p[i] * value) / N));
    const attention = timesTransposed(before, keys);
    const update = timesTransposed(attention, transpose(values));
    tokens = before.map((token, j) => add(token, update[j]));
    return { p, q, before, attention, update, after: tokens };
  });
}

// The same transformer as a linear rule.

/** The sum of r rᵀ over the rows r. @type {(rows: Matrix) => Matrix} */
export const gram = (rows) => timesTransposed(transpose(rows), transpose(rows));

/** G of Eq. A47. @param {Example[]} demonstrations */
export function contextOf(demonstrations) {
  const tokens = demonstrations.map(({ x, y }) => [...x, y]);
  return gram(tokens).map((row) => scale(row, 1 / tokens.length));
}

/** G of an endless prompt (Eq. A46). @param {Mixture} mixture */
export function populationContext({ mean, variances }) {
  const context = gram([[...mean, 1]]);
  variances.forEach((variance, i) => (context[i][i] += variance));
  return context;
}

/**
 * A layer multiplies every token by B = I + P G Q, so G becomes B G Bᵀ. The score is then θ · query, where θ
 * is the feature part of B₁ᵀ … B_Lᵀ e, and e is the label's axis (Eqs. A48–A50).
 *
 * Training runs this for every task, so it reuses its arrays. A name such as dB is the slope of the loss in B.
 */
export class LinearRule {
  /** @param {Weights} weights @param {number} features */
  constructor(weights, features) {
    const n = (this.size = features + 1);
    const vector = () => new Float64Array(n);
    const matrix = () => new Float64Array(n * n);
    this.layers = weights.map((layer) => {
      const { p, q } = diagonals(layer, n);
      const products = { G: matrix(), B: matrix(), Bt: matrix(), BG: matrix() };
      return { p: Float64Array.from(p), q: Float64Array.from(q), ...products };
    });
    this.readouts = Array.from({ length: weights.length + 1 }, vector);
    this.readouts[weights.length][features] = 1;
    this.dReadouts = this.readouts.map(vector);
    this.dG = matrix();
    this.dB = matrix();
    this.scratch = matrix();
  }

  /** θ of Eq. A49. @param {Matrix} context */
  direction(context) {
    const { layers, readouts, size: n } = this;
    for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) layers[0].G[i * n + j] = context[i][j];
    for (let l = 0; l < layers.length; l++) {
      const { p, q, G, B, Bt, BG } = layers[l];
      for (let i = 0; i < n; i++) {
        for (let j = 0; j < n; j++) {
          B[i * n + j] = Bt[j * n + i] = (i === j ? 1 : 0) + p[i] * G[i * n + j] * q[j];
        }
      }
      if (l === layers.length - 1) break;
      multiply(BG, B, G, n);
      multiply(layers[l + 1].G, BG, Bt, n);
    }
    for (let l = layers.length - 1; l >= 0; l--) transform(readouts[l], layers[l].Bt, readouts[l + 1]);
    const theta = [];
    for (let i = 0; i < n - 1; i++) theta.push(readouts[0][i]);
    return theta;
  }

  /**
   * The chain rule back through the last call of `direction`, added to `gradient`.
   * @param {Vector} dTheta @param {Weights} gradient
   */
  backward(dTheta, gradient) {
    const { layers, readouts, dReadouts, dG, dB, scratch, size: n } = this;
    dReadouts[0].set(dTheta);
    for (let l = 0; l < layers.length; l++) transform(dReadouts[l + 1], layers[l].B, dReadouts[l]);
    dG.fill(0);
    for (let l = layers.length - 1; l >= 0; l--) {
      const { p, q, G, B, Bt, BG } = layers[l];
      const readout = readouts[l + 1];
      const dReadout = dReadouts[l];
      multiply(dB, dG, BG, n);
      multiply(scratch, dG, B, n);
      multiply(dG, Bt, scratch, n);
      for (let i = 0; i < n; i++) {
        let dp = 0;
        let dq = 0;
        for (let j = 0; j < n; j++) {
          const dBij = 2 * dB[i * n + j] + readout[i] * dReadout[j];
          const dBji = 2 * dB[j * n + i] + readout[j] * dReadout[i];
          dp += dBij * G[i * n + j] * q[j];
          dq += dBji * G[i * n + j] * p[j];
          dG[i * n + j] += (p[i] * dBij * q[j] + p[j] * dBji * q[i]) / 2; // symmetric, as G is
        }
        const isLabel = i === n - 1;
        gradient[l][isLabel ? 1 : 0] += dp;
        gradient[l][isLabel ? 3 : 2] += dq;
      }
    }
  }
}

/** θ for one context. @type {(weights: Weights, context: Matrix) => Vector} */
export const direction = (weights, context) => new LinearRule(weights, context.length - 1).direction(context);

/** θ for each context. @param {Weights} weights @param {Matrix[]} contexts */
export function directions(weights, contexts) {
  const rule = new LinearRule(weights, contexts[0].length - 1);
  return contexts.map((context) => rule.direction(context));
}

// The adversary and the loss.

/**
 * The worst move against a rule with the unit normal h (Eq. A4).
 * @param {Example} query @param {Vector} h @param {number} radius
 */
export const attack = ({ x, y }, h, radius) => add(x, h, -y * radius);

/** @type {(margin: number) => number} */
const logistic = (margin) => Math.max(-margin, 0) + Math.log1p(Math.exp(-Math.abs(margin)));

/** @type {(z: number) => number} */
const normalDensity = (z) => Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);

/**
 * The worst attack takes radius · ‖θ‖ off every margin (Eq. A102), which leaves the margin Gaussian.
 * @param {Mixture} mixture @param {Vector} theta @param {number} radius
 */
function marginLaw({ mean, variances }, theta, radius) {
  const spread = norm(theta.map((value, i) => value * Math.sqrt(variances[i])));
  return { centre: dot(mean, theta) - radius * norm(theta), spread };
}

/**
 * The logistic loss of the rule θ, averaged over all queries by the rectangle rule, and its slope in θ.
 * @param {Mixture} mixture @param {Vector} theta @param {number} radius
 */
export function expectedLoss(mixture, theta, radius, width = 0.5) {
  const { centre, spread } = marginLaw(mixture, theta, radius);
  let [loss, dCentre, dSpread] = [0, 0, 0];
  for (let z = -7; z <= 7; z += width) {
    const [margin, share] = [centre + spread * z, normalDensity(z) * width];
    const dMargin = -share / (1 + Math.exp(margin));
    loss += share * logistic(margin);
    dCentre += dMargin;
    dSpread += dMargin * z;
  }
  const attackedMean = add(mixture.mean, theta, -radius / norm(theta));
  const stretch = theta.map((value, i) => (value * mixture.variances[i]) / spread);
  return { loss, dTheta: add(scale(attackedMean, dCentre), stretch, dSpread) };
}

/**
 * Eq. 6 on these tasks. Sampled queries would not do: too few lie near the boundary to fix the standard model's θ.
 * @param {Weights} weights @param {Matrix[]} contexts @param {Mixture} mixture @param {number} radius
 */
export function lossAndGradient(weights, contexts, mixture, radius) {
  const rule = new LinearRule(weights, mixture.mean.length);
  const gradient = weights.map(() => [0, 0, 0, 0]);
  const losses = contexts.map((context) => {
    const { loss, dTheta } = expectedLoss(mixture, rule.direction(context), radius);
    rule.backward(scale(dTheta, 1 / contexts.length), gradient);
    return loss;
  });
  return { loss: meanOf(losses), gradient };
}

// What any classifier can achieve.

/** Φ, from the series 1/2 + φ(z) (z + z³/3 + z⁵/15 + …). @param {number} z */
function normalProbability(z) {
  if (Math.abs(z) > 7.5) return Number(z > 0);
  let series = 0;
  for (let term = z, k = 3; Math.abs(term) > 1e-17; term *= (z * z) / k, k += 2) series += term;
  return 0.5 + normalDensity(z) * series;
}

/**
 * One minus Eq. A40. A rule that is zero or has overflowed is always wrong.
 * @param {Mixture} mixture @param {Vector} theta @param {number} radius
 */
export function accuracy(mixture, theta, radius) {
  const h = unit(theta);
  if (!h) return 0;
  const { centre, spread } = marginLaw(mixture, h, radius);
  return normalProbability(centre / spread);
}

/**
 * (Σ + τI)⁻¹μ, with τ from Eq. 9 by bisection. The radius must be below ‖μ‖.
 * @param {Mixture} mixture @param {number} radius
 */
export function bayesDirection({ mean, variances }, radius) {
  /** @type {(tau: number) => Vector} */
  const ridge = (tau) => mean.map((value, i) => value / (variances[i] + tau));
  let low = 0;
  let high = (Math.max(...variances) * radius) / (norm(mean) - radius);
  for (let halving = 0; halving < 100; halving++) {
    const tau = (low + high) / 2;
    if (tau * norm(ridge(tau)) < radius) low = tau;
    else high = tau;
  }
  return ridge(high);
}

/**
 * The least expected loss of any direction. Twice the Bayes direction has it (Lemma C.1).
 * @param {Mixture} mixture @param {number} radius
 */
export function leastLoss(mixture, radius) {
  return expectedLoss(mixture, scale(bayesDirection(mixture, radius), 2), radius, 0.01).loss;
}

/**
 * r of Eq. 2: the distinct variances among the features that carry some of μ.
 * @param {Mixture} mixture
 */
export const krylovDimension = ({ mean, variances }) => new Set(variances.filter((_, i) => mean[i])).size;
