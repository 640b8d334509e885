// Why a finished run lies where it does, if that is far from a Bayes line.

import { MODELS, forBoth } from "../model/settings.js";
import { goalsOf } from "./charts.js";
import { counted } from "./words.js";

/** @import { Snapshot } from "../model/run.js" */
/** @import { Model, Settings } from "../model/settings.js" */

const TRAINED_FOR = /** @type {const} */ ({ standard: "clean", adversarial: "robust" });
const FAR = 0.01; // of accuracy
const FAR_UNDER_ATTACK = 0.05; // for the standard model, which is not trained for it

/** @type {(gap: number) => string} */
const points = (gap) => `${(100 * Math.abs(gap)).toFixed(1)} points`;

/** @param {Settings} settings @param {Snapshot} last */
export function explainOutcome(settings, last) {
  const goals = goalsOf(settings);
  const gaps = forBoth((model) => goals[model][TRAINED_FOR[model]] - last[model][TRAINED_FOR[model]]);
  const short = MODELS.filter((model) => gaps[model] > FAR);
  const drift = last.standard.robust - goals.standard.robust;
  const sentences = short.map(
    (model) =>
      `The ${model} model is ${points(gaps[model])} below its Bayes line ` +
      `${model === "standard" ? "on clean queries" : "under attack"}.`,
  );
  sentences.push(...new Set(short.map((model) => causeOf(settings, last, model, gaps[model]))));
  if (!short.includes("standard") && Math.abs(drift) > FAR_UNDER_ATTACK) {
    sentences.push(
      `Under attack the standard model is ${points(drift)} ${drift > 0 ? "above" : "below"} its Bayes line. ` +
        "A small turn of θ changes that a lot and its clean loss hardly at all, so it differs from seed to seed.",
    );
  }
  return sentences;
}

/**
 * What makes up the larger part of a gap.
 * @param {Settings} settings @param {Snapshot} last @param {Model} model @param {number} gap
 */
function causeOf({ depth, demonstrations }, last, model, gap) {
  const { attainable = 0, [TRAINED_FOR[model]]: reached } = last[model];
  if (attainable - reached < gap / 2)
    return `With ${counted(demonstrations, "demonstration")}, a ridge rule does little better: raise N.`;
  if (depth === 1) return "One layer can only point along the mean: add layers.";
  const remedy = depth < 6 ? "add layers, or try a new seed" : "try a new seed, or more demonstrations";
  return `The prompts allow more than training found with ${depth} layers: ${remedy}.`;
}
