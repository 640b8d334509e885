// What fixes a run of training.

import { norm } from "./maths.js";

/**
 * @typedef {object} Settings
 * @property {number[]} mean μ, on the features that are simulated.
 * @property {number[]} variances The diagonal of Σ on the same features.
 * @property {number} dimension d, which also counts features that have no mean and next to no variance.
 * @property {number} epsilon
 * @property {number} depth
 * @property {number} demonstrations
 * @property {number} seed
 */
/** @typedef {"standard" | "adversarial"} Model */
/** @template T @typedef {Record<Model, T>} Pair */

/** @type {Model[]} */
export const MODELS = ["standard", "adversarial"];
export const LAST_STEP = 500;

const paperMean = Array.from({ length: 10 }, (_, i) => (i + 1) / 10);

/** Eq. A1's ten active features. @type {Settings} */
export const PAPER = {
  mean: paperMean,
  variances: paperMean.map((mean, i) => mean * 10 ** (-1 + (2 * i) / 9)),
  dimension: 100,
  epsilon: 0.08,
  depth: 10,
  demonstrations: 1000,
  seed: 0,
};

/**
 * A large, noisy feature, and a reliable one that is small enough for the adversary to erase.
 * @type {Settings}
 */
export const PLANE = {
  mean: [1.3, 0.38],
  variances: [0.6, 0.025],
  dimension: 2,
  epsilon: 0.6,
  depth: 5,
  demonstrations: 30,
  seed: 0,
};

/** @template T @param {(model: Model) => T} make @returns {Pair<T>} */
export const forBoth = (make) => ({ standard: make("standard"), adversarial: make("adversarial") });

/** @type {(settings: Settings, epsilon?: number) => number} */
export const radiusOf = (settings, epsilon = settings.epsilon) => epsilon * Math.sqrt(settings.dimension);

/** Assumption 3.1(b). @type {(settings: Settings, epsilon?: number) => boolean} */
export const admissible = (settings, epsilon) => radiusOf(settings, epsilon) < norm(settings.mean);

/** @type {(settings: Settings) => boolean} */
export const isPlanar = ({ mean, dimension }) => mean.length === 2 && dimension === 2;

/**
 * Tasks cost little in few dimensions.
 * @param {Settings} settings
 */
export function sizesOf({ mean }) {
  return mean.length <= 3 ? { tasks: 256, tests: 512 } : { tasks: 64, tests: 128 };
}
