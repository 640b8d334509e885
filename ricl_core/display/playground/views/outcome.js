// Why a finished run lies where it does, if that is far from a Bayes line.

import limits from "../limits.json" with { type: "json" };
import { goalsOf } from "./charts.js";
import { counted } from "./words.js";

/** @import { Snapshot } from "../model/run.js" */
/** @import { Settings } from "../model/settings.js" */

/** The accuracies that the theorems are about, and how far from its line each may end without a remark. */
const WATCHED = /** @type {const} */ ([
  { model: "standard", measure: "clean", far: 0.01 },
  { model: "standard", measure: "robust", far: 0.05 }, // which it is not trained for
  { model: "adversarial", measure: "robust", far: 0.01 },
]);
const WHEN = { clean: "on clean queries", robust: "under attack" };
const DEEP = 6; // layers, which suffice for the paper's spectrum

/** @param {Settings} settings @param {Snapshot} last */
export function explainOutcome(settings, last) {
  const goals = goalsOf(settings);
  const misses = WATCHED.flatMap(({ model, measure, far }) => {
    const goal = goals[model][measure];
    const gap = last[model][measure] - goal;
    if (Math.abs(gap) <= far) return [];
    const where = `${(100 * Math.abs(gap)).toFixed(1)} points ${gap > 0 ? "above" : "below"} its Bayes line`;
    const why = gap > 0 ? ", as it leans less on low-variance features" : "";
    const ridgeGap = (last[model].ridge?.[measure] ?? goal) - goal;
    return {
      fact: `The ${model} model is ${where} ${WHEN[measure]}${why}.`,
      cause: causeOf(settings, ridgeGap / gap > 0.5),
    };
  });
  return [...misses.map(({ fact }) => fact), ...new Set(misses.map(({ cause }) => cause))];
}

/** @param {Settings} settings @param {boolean} ridgeMissesToo By over half of the model's gap. */
function causeOf({ depth, demonstrations }, ridgeMissesToo) {
  if (ridgeMissesToo)
    return `With ${counted(demonstrations, "demonstration")}, a ridge rule comes little closer: raise N.`;
  if (depth === 1) return "One layer can only point along the mean: add layers.";
  if (depth < DEEP)
    return `A layer evens out the variances only so far, and ${depth} fell short: add layers.`;
  const remedy = depth < limits.depth[1] ? "more layers" : "more demonstrations";
  return `The prompts allow more than training found with ${depth} layers: try a new seed, or ${remedy}.`;
}
