// One model's way from random weights to its Bayes rule.
//
// The page has few tasks, and a long run learns weights that fit them but blow up on other prompts. So it stops
// early, where the loss on held-out prompts is least. A model that is still short gets a second start.

import { directions, dot, expectedLoss, leastLoss, lossAndGradient, meanOf, sum } from "./maths.js";
import { bfgs, minimise } from "./optimiser.js";
import { secondStarts } from "./second_start.js";
import { LAST_STEP, PAPER } from "./settings.js";

/** @import { Matrix, Vector, Weights } from "./maths.js" */
/** @import { Objective, Point } from "./optimiser.js" */
/** @import { Settings } from "./settings.js" */

const CHECK_EVERY = 10; // steps
const PATIENCE = 80; // steps with no gain on the held-out prompts
const LEAST_GAIN = 1e-4; // as a share of the loss
const SHORT = { excess: 0.01, share: 0.1 }; // of loss above the Bayes rule's; either counts
const LATEST_SECOND_START = 350; // which leaves it some steps

export class Training {
  /**
   * @param {Settings} settings
   * @param {number} radius Of the attack in training.
   * @param {Matrix[]} tasks Each is its context.
   * @param {Matrix[]} heldOut
   * @param {Vector} start
   */
  constructor(settings, radius, tasks, heldOut, start) {
    this.settings = settings;
    this.radius = radius;
    this.tasks = tasks;
    this.heldOut = heldOut;
    /** The start, and each step since. @type {Point[]} */
    this.path = [];
    /** The step at which the second start took over. */
    this.jump = Infinity;
    this.best = { loss: Infinity, short: true };
    this.work = this.train(start);
  }

  /** The step `wanted`, or the last if training ends before it. @param {number} wanted */
  reach(wanted) {
    while (this.path.length <= wanted && !this.work.next().done);
    return Math.min(wanted, this.path.length - 1);
  }

  /** Yields whenever the path may have grown. @param {Vector} start */
  *train(start) {
    const objective = this.objective(usualUnits(this.settings));
    const first = objective(start);
    yield this.path.push(first);
    for (const { steps, verdict } of this.gains(minimise(objective, first))) {
      this.best = verdict;
      yield this.path.push(...steps);
      if (verdict.short && this.path.length > LATEST_SECOND_START) break;
    }
    if (!this.best.short || this.settings.depth === 1) return;

    let hidden = 0;
    for (const { steps, verdict } of this.gains(this.secondStart())) {
      if (verdict.loss < this.best.loss) {
        const isAhead = this.jump < Infinity;
        this.jump = Math.min(this.jump, this.path.length);
        yield this.path.push(...(isAhead ? steps : steps.slice(-1)));
      } else if ((hidden += steps.length) > LAST_STEP) {
        return;
      }
    }
  }

  /**
   * The steps up to each new low of the held-out loss. Those after the last low are dropped.
   * @param {Iterator<Point>} points
   */
  *gains(points) {
    let least = Infinity;
    /** @type {Point[]} */
    const waiting = [];
    while (waiting.length < PATIENCE) {
      const block = take(points, CHECK_EVERY);
      if (!block.length) return;
      waiting.push(...block);
      const verdict = this.judge(block[block.length - 1].weights);
      if (verdict.loss < (1 - LEAST_GAIN) * least) {
        least = verdict.loss;
        yield { steps: waiting.splice(0), verdict };
      }
    }
  }

  /** How these weights do on the held-out prompts. @param {Weights} weights */
  judge(weights) {
    const { settings, radius } = this;
    const thetas = directions(weights, this.heldOut);
    const loss = meanOf(thetas.map((theta) => expectedLoss(settings, theta, radius).loss));
    const least = leastLoss(settings, radius);
    return { loss, short: loss - least > Math.min(SHORT.excess, SHORT.share * least) };
  }

  /** BFGS from the second start with the least loss. */
  secondStart() {
    const starts = secondStarts(this.settings).map(({ units, position }) => {
      const objective = this.objective(units);
      return { objective, point: objective(position) };
    });
    const best = starts.reduce((kept, next) => (next.point.loss < kept.point.loss ? next : kept));
    return bfgs(best.objective, best.point);
  }

  /** The optimiser sees each weight in its own unit. @param {Weights} units @returns {Objective} */
  objective(units) {
    const sizes = units.flat();
    return (position) => {
      const weights = units.map((layer, l) => layer.map((size, k) => size * position[4 * l + k]));
      const { loss, gradient } = lossAndGradient(weights, this.tasks, this.settings, this.radius);
      return { position, weights, loss, gradient: gradient.flat().map((slope, i) => slope * sizes[i]) };
    };
  }
}

/** The next `count` points, or all that are left. @param {Iterator<Point>} points @param {number} count */
function take(points, count) {
  const block = [];
  while (block.length < count) {
    const { done, value } = points.next();
    if (done) break;
    block.push(value);
  }
  return block;
}

/**
 * The optimiser's rates suit Eq. A1. Measuring q_x in other units makes them suit any size of data.
 * @param {Settings} settings
 */
function usualUnits(settings) {
  const [ours, papers] = [sizeOf(settings), sizeOf(PAPER)];
  const qxUnit = Math.min(papers.signal / ours.signal, papers.noise / ours.noise);
  return Array.from({ length: settings.depth }, () => [1, 1, qxUnit, 1]);
}

/**
 * The squared sizes of a context's signal and of its noise.
 * @param {Settings} settings
 */
function sizeOf({ mean, variances, demonstrations }) {
  return { signal: dot(mean, mean), noise: Math.max(...variances) + sum(variances) / demonstrations };
}
