// The adversarial model as a format-1 record (see the manual's "The record format").

import { accuracy, bayesDirection, dot, norm } from "../model/maths.js";
import { Random } from "../model/random.js";
import { radiusOf, sizesOf } from "../model/settings.js";

/** @import { Progress } from "../model/run.js" */
/** @import { Settings } from "../model/settings.js" */

const IDLE_VARIANCE = 1e-6; // of the features that are not simulated, as in Eq. A1

/**
 * The tag at its end keeps apart runs that differ in anything else.
 * @param {Settings} settings @param {Progress} model
 */
export function fileNameOf(settings, { step, weights }) {
  const { epsilon, depth, demonstrations, seed } = settings;
  const tag = new Random(seed, JSON.stringify([settings, weights])).counter.toString(16).padStart(8, "0");
  return `playground-eps${epsilon}-L${depth}-N${demonstrations}-seed${seed}-step${step}-${tag}.json`;
}

/** @param {Settings} settings @param {Progress} model */
export function recordOf(settings, model) {
  const { mean, variances, dimension, epsilon, depth, demonstrations, seed } = settings;
  const { tasks, tests } = sizesOf(settings);
  const radius = radiusOf(settings);
  const bayes = bayesDirection(settings, radius);
  /** @type {(values: number[], filler: number) => number[]} */
  const padded = (values, filler) => Array.from({ length: dimension }, (_, i) => values[i] ?? filler);
  return {
    format: 1,
    config: {
      experiment: "playground",
      method: "transformer",
      epsilon,
      test_epsilon: epsilon,
      seed,
      family: "rotated Gaussian mixture",
      mixture: { mean: padded(mean, 0), covariance: padded(variances, IDLE_VARIANCE) },
      simulated_features: mean.length,
      depth,
      tasks,
      demonstrations,
      optimiser: "bfgs",
      steps: model.step,
      test_tasks: tests,
    },
    metrics: {
      clean_error: 1 - model.clean,
      robust_error: 1 - model.robust,
      cosine: model.direction && dot(model.direction, bayes) / norm(bayes),
      loss: model.loss,
      overflows: model.overflows,
      clean_bayes_error: 1 - accuracy(settings, bayesDirection(settings, 0), 0),
      robust_bayes_error: 1 - accuracy(settings, bayes, radius),
    },
    coefficients: model.weights,
    provenance: { engine: "browser", browser: navigator.userAgent, finished: new Date().toISOString() },
  };
}
