// What a prompt of some length allows, which tells too few demonstrations from too few layers.

import { accuracy, add, meanOf, scale } from "./maths.js";

/** @import { Matrix, Mixture } from "./maths.js" */

const RIDGES = Array.from({ length: 19 }, (_, i) => 10 ** (i / 2 - 5));

/**
 * The accuracy of the Bayes rule's form, (S + tI)⁻¹m, on these contexts at the best t.
 * @param {Mixture} mixture @param {Matrix[]} contexts @param {number} radius
 */
export function attainableAccuracy(mixture, contexts, radius) {
  return Math.max(
    ...RIDGES.map((t) => meanOf(contexts.map((G) => accuracy(mixture, ridgeDirection(G, t), radius)))),
  );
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
