// Both models' training, from the same tasks and the same random weights.

import { accuracy, directions, meanOf, populationContext, unit } from "./maths.js";
import { Random } from "./random.js";
import { attainableAccuracy } from "./ridge.js";
import { drawContext, drawTask } from "./sampling.js";
import { LAST_STEP, forBoth, radiusOf, sizesOf } from "./settings.js";
import { Training } from "./training.js";

/** @import { Vector, Weights } from "./maths.js" */
/** @import { Model, Pair, Settings } from "./settings.js" */

/**
 * @typedef {object} Progress One model, at one step.
 * @property {Weights} weights
 * @property {number} step Its own, which stays behind once it has finished.
 * @property {number | null} jump The step at which a second start took over, if one has.
 * @property {boolean} finished
 * @property {number} loss On the training tasks.
 * @property {number} clean Its accuracy on the test tasks.
 * @property {number} robust The same under attack.
 * @property {number} [attainable] What their prompts allow at the attack that it trains for, once both have finished.
 * @property {number} overflows The test tasks on which it overflowed.
 * @property {Vector | null} direction Its unit θ, given an endless prompt.
 */
/** @typedef {Pair<Progress> & {step: number, finished: boolean}} Snapshot */

const HELD_OUT_TASKS = 256;

export class Run {
  /** @param {Settings} settings */
  constructor(settings) {
    const { demonstrations, depth, seed } = settings;
    const { tasks, queries, tests } = sizesOf(settings);
    const [training, checking, testing, initial] = ["training", "checking", "testing", "weights"].map(
      (use) => new Random(seed, use),
    );
    this.settings = settings;
    this.tasks = Array.from({ length: tasks }, () => drawTask(settings, demonstrations, queries, training));
    this.tests = Array.from({ length: tests }, () => drawContext(settings, demonstrations, testing));
    const heldOut = Array.from({ length: HELD_OUT_TASKS }, () =>
      drawContext(settings, demonstrations, checking),
    );
    const start = Array.from({ length: 4 * depth }, () => 0.01 * initial.normal());

    const radii = { standard: 0, adversarial: radiusOf(settings) };
    this.models = forBoth((model) => new Training(settings, radii[model], this.tasks, heldOut, start));
  }

  /**
   * Both models after `step` steps, or at their ends. It trains them as far as it must.
   * @param {number} step @returns {Snapshot}
   */
  at(step) {
    const { standard, adversarial } = forBoth((model) => this.progress(model, step));
    const finished = standard.finished && adversarial.finished;
    if (finished) {
      standard.attainable = attainableAccuracy(this.settings, this.tests, 0);
      adversarial.attainable = attainableAccuracy(this.settings, this.tests, radiusOf(this.settings));
    }
    return { standard, adversarial, step: Math.max(standard.step, adversarial.step), finished };
  }

  /** @param {Model} model @param {number} wanted @returns {Progress} */
  progress(model, wanted) {
    const { settings } = this;
    const training = this.models[model];
    const step = training.reach(wanted);
    const { weights, loss } = training.path[step];
    const thetas = directions(weights, this.tests);
    /** @type {(radius: number) => number} */
    const meanAccuracy = (radius) => meanOf(thetas.map((theta) => accuracy(settings, theta, radius)));
    return {
      weights,
      step,
      jump: training.jump <= step ? training.jump : null,
      finished: step < wanted || step >= LAST_STEP,
      loss,
      clean: meanAccuracy(0),
      robust: meanAccuracy(radiusOf(settings)),
      overflows: thetas.filter((theta) => !theta.every(Number.isFinite)).length,
      direction: unit(directions(weights, [populationContext(settings)])[0]),
    };
  }
}
