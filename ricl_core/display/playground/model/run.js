// Both models' training, from the same tasks and the same random weights.

import { accuracy, directions, meanOf, populationContext, unit } from "./maths.js";
import { Random } from "./random.js";
import { bestRidgeRules } from "./ridge.js";
import { drawContext } from "./sampling.js";
import { LAST_STEP, MODELS, forBoth, radiusOf, sizesOf } from "./settings.js";
import { Training } from "./training.js";

/** @import { Matrix, Vector, Weights } from "./maths.js" */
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
 * @property {{clean: number, robust: number}} [ridge] The same for the best ridge rule, once both have finished.
 * @property {number} overflows The test tasks on which it overflowed.
 * @property {Vector | null} direction Its unit θ, given an endless prompt.
 */
/** @typedef {Pair<Progress> & {step: number, finished: boolean}} Snapshot */

const HELD_OUT_TASKS = 256;

export class Run {
  /** @param {Settings} settings */
  constructor(settings) {
    const { demonstrations, depth, seed } = settings;
    const { tasks, tests } = sizesOf(settings);
    /** @type {(length: number, purpose: string) => Matrix[]} */
    const draw = (length, purpose) => {
      const random = new Random(seed, purpose);
      return Array.from({ length }, () => drawContext(settings, demonstrations, random));
    };
    this.settings = settings;
    this.tasks = draw(tasks, "training");
    this.tests = draw(tests, "testing");
    const heldOut = draw(HELD_OUT_TASKS, "checking");
    const initial = new Random(seed, "weights");
    const start = Array.from({ length: 4 * depth }, () => 0.01 * initial.normal());

    const radii = { standard: 0, adversarial: radiusOf(settings) };
    this.models = forBoth((model) => new Training(settings, radii[model], this.tasks, heldOut, start));
  }

  /**
   * Both models after `step` steps, or at their ends. It trains them as far as it must.
   * @param {number} step @returns {Snapshot}
   */
  at(step) {
    const both = forBoth((model) => this.progress(model, step));
    const finished = both.standard.finished && both.adversarial.finished;
    for (const model of finished ? MODELS : [])
      both[model].ridge = this.accuracies(
        bestRidgeRules(this.settings, this.tests, this.models[model].radius),
      );
    return { ...both, step: Math.max(both.standard.step, both.adversarial.step), finished };
  }

  /** @param {Vector[]} thetas One for each test task. */
  accuracies(thetas) {
    /** @type {(radius: number) => number} */
    const under = (radius) => meanOf(thetas.map((theta) => accuracy(this.settings, theta, radius)));
    return { clean: under(0), robust: under(radiusOf(this.settings)) };
  }

  /** @param {Model} model @param {number} wanted @returns {Progress} */
  progress(model, wanted) {
    const { settings } = this;
    const training = this.models[model];
    const step = training.reach(wanted);
    const { weights, loss } = training.path[step];
    const thetas = directions(weights, this.tests);
    return {
      weights,
      step,
      jump: training.jump <= step ? training.jump : null,
      finished: step < wanted || step >= LAST_STEP,
      loss,
      ...this.accuracies(thetas),
      overflows: thetas.filter((theta) => !theta.every(Number.isFinite)).length,
      direction: unit(directions(weights, [populationContext(settings)])[0]),
    };
  }
}
