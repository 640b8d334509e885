// The reader's prompt: one task in the plane, its demonstrations and a query.

import { norm, rotate, scale } from "../model/maths.js";
import { Random } from "../model/random.js";
import { drawMean } from "../model/sampling.js";

/** @import { Example, Mixture, Vector } from "../model/maths.js" */
/** @import { Settings } from "../model/settings.js" */

/**
 * @typedef {object} Prompt Its points are kept as they were before the rotation, so turning it loses nothing.
 * @property {number} angle The task's rotation U, in degrees.
 * @property {number} reach The radius of the disc that holds the picture.
 * @property {Example[]} demonstrations
 * @property {Example} query With its true label, which the models never see.
 */

export const MOST_DEMONSTRATIONS = 60;
const MOST_DRAWN = 50; // which leaves the reader room
const INSIDE = 0.97; // of the reach, so that a point clears the rim

/**
 * The radius of a disc that holds both classes.
 * @type {(mixture: Mixture) => number}
 */
export const reachOf = ({ mean, variances }) => norm(mean) + 2.3 * Math.sqrt(Math.max(...variances));

/**
 * The nearest point of a disc, in few enough digits for an address.
 * @param {Vector} x @param {number} reach
 */
export function place(x, reach) {
  const inside = scale(x, Math.min(1, (INSIDE * reach) / norm(x)));
  return inside.map((value) => Number(value.toFixed(3)));
}

/** @param {Mixture} mixture @param {number} y @param {Random} random @returns {Example} */
export const drawExample = (mixture, y, random) => ({
  x: place(scale(drawMean(mixture, random), y), reachOf(mixture)),
  y,
});

/**
 * Demonstrations of both classes in turn, and a query at the centre of its class.
 * @param {Settings} plane @param {number} angle @param {number} seed @returns {Prompt}
 */
export function drawPrompt(plane, angle, seed) {
  const random = new Random(seed, "prompt");
  const length = Math.min(plane.demonstrations, MOST_DRAWN);
  const demonstrations = Array.from({ length }, (_, n) => drawExample(plane, n % 2 ? -1 : 1, random));
  const reach = reachOf(plane);
  return { angle, reach, demonstrations, query: { x: place(plane.mean, reach), y: 1 } };
}

/**
 * The same points, in a disc that holds both them and the classes of `mixture`.
 * @param {Omit<Prompt, "reach">} prompt @param {Mixture} mixture @returns {Prompt}
 */
export function framed(prompt, mixture) {
  const farthest = Math.max(...[prompt.query, ...prompt.demonstrations].map(({ x }) => norm(x)));
  const usual = reachOf(mixture);
  return { ...prompt, reach: farthest < usual ? usual : farthest / INSIDE };
}

/** A task that nobody has seen. @param {Settings} plane */
export function newTask(plane) {
  return drawPrompt(plane, Math.floor(360 * Math.random()), Math.random());
}

/** The prompt as the models get it. @param {Prompt} prompt */
export function rotated({ angle, demonstrations, query }) {
  /** @type {(example: Example) => Example} */
  const turn = ({ x, y }) => ({ x: rotate(x, angle), y });
  return { demonstrations: demonstrations.map(turn), query: turn(query) };
}
