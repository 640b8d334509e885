// One-click experiments, each with the result that it shows.

import { PAPER, PLANE } from "../model/settings.js";

/** @import { Settings } from "../model/settings.js" */

/** By their names in the address. @type {Record<string, {name: string, settings: Settings, lesson: string}>} */
export const SCENARIOS = {
  paper: {
    name: "As in the paper",
    settings: PAPER,
    lesson:
      "Theorems 3.4 and 3.5. The adversarial model reaches the robust Bayes line. The standard one gains clean " +
      "accuracy by leaning on small, reliable features, which the attack erases.",
  },
  "one-layer": {
    name: "One layer is not enough",
    settings: { ...PAPER, depth: 1 },
    lesson:
      "Theorem 3.2 needs depth. One layer can only point along the mean (Lemma 3.3), so both models learn the " +
      "same rule and stop short of their Bayes lines. Try a second layer.",
  },
  "equal-variances": {
    name: "r = 1 closes the gap",
    settings: { ...PAPER, variances: PAPER.variances.map(() => 1) },
    lesson:
      "The exception in Theorem 3.5. With equal variances the two Bayes rules coincide, so the standard model is " +
      "robust for free. Drag the first variance far down to open the gap.",
  },
  "few-demonstrations": {
    name: "Too few demonstrations",
    settings: { ...PAPER, depth: 3, demonstrations: 3 },
    lesson:
      "The 1/N in Theorem 3.4. Three demonstrations say little about a task, and no pretraining makes up for " +
      "that. Raise N, and the adversarial model closes in on its line.",
  },
  plane: {
    name: "Two dimensions",
    settings: PLANE,
    lesson:
      "Theorem 3.5 in the plane, where you can watch the two boundaries part. The standard one turns to lie " +
      "along the thin clouds, within the adversary's reach of both.",
  },
};

/** The scenario that has these settings, whatever the seed. @param {Settings} settings */
export function scenarioOf(settings) {
  return Object.keys(SCENARIOS).find(
    (key) => JSON.stringify({ ...SCENARIOS[key].settings, seed: settings.seed }) === JSON.stringify(settings),
  );
}
