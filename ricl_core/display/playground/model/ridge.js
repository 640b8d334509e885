// What a prompt of some length allows, which tells too few demonstrations from too few layers.

import { accuracy, add, meanOf, scale } from "./maths.js";

/** @import { Matrix, Mixture } from "./maths.js" */

const RIDGES = Array.from({ length: 19 }, (_, i) => 10 ** (i / 2 - 5));

/**
 * The Bayes rule's form, (S + tI)⁻¹m, on each context, at the t that is most accurate against this attack.
 * @param {Mixture} mixture @param {Matrix[]} contexts @param {number} radius
 */
export function bestRidgeRules(mixture, contexts, radius) {
  const rules = RIDGES.map((t) => contexts.map((G) => ridgeDirection(G, t)));
  const accuracies = rules.map((thetas) => meanOf(thetas.map((theta) => accuracy(mixture, theta, radius))));
  return rules[accuracies.indexOf(Math.max(...accuracies))];
}

/**
 * Gauss–Jordan elimination. The context's rows but the last are already [S | m].
 * @param {Matrix} context @param {number} ridge
 */
export function ridgeDirection(context, ridge) {
  let rows = context.slice(0, -1).map((row, i) => row.with(i, row[i] + ridge));
  for (let i = 0; i < rows.length; i++) {
    const pivot = scale(rows[i], 1 / rows[i][i]);
    rows = rows.map((row, j) => (j === i ? pivot : add(row, pivot, -row[i])));
  }
  return rows.map((row) => row[rows.length]);
}
