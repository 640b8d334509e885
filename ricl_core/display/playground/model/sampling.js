// Eq. 1 before its rotation, which four-scalar weights cannot tell from any other.

import { gram } from "./maths.js";

/** @import { Matrix, Mixture } from "./maths.js" */
/** @import { Random } from "./random.js" */

/**
 * The mean of `count` draws from N(μ, Σ).
 * @param {Mixture} mixture @param {Random} random
 */
export function drawMean({ mean, variances }, random, count = 1) {
  return mean.map((centre, i) => centre + random.normal() * Math.sqrt(variances[i] / count));
}

/**
 * The context of N demonstrations, without drawing them: their mean, and a Bartlett factor of their scatter.
 * @param {Mixture} mixture @param {number} N @param {Random} random @returns {Matrix}
 */
export function drawContext(mixture, N, random) {
  const rows = [[...drawMean(mixture, random, N), 1]];
  for (let i = 0; i < Math.min(mixture.mean.length, N - 1); i++) {
    const row = mixture.variances.map((variance, j) => {
      if (j < i) return 0;
      const entry = j === i ? Math.sqrt(random.chiSquare(N - 1 - i)) : random.normal();
      return entry * Math.sqrt(variance / N);
    });
    rows.push([...row, 0]);
  }
  return gram(rows);
}
