// Second starts for BFGS, as in linear/second_start.py, for when the useful variances lie far below the largest.
//
// From small random weights BFGS then stalls, because the steps that it needs span many powers of ten. Here each
// layer but the last shrinks the largest variances that remain, and the last reads out.

import { dot, sum } from "./maths.js";

/** @import { Settings } from "./settings.js" */

const SHRINKAGES = [1.2, 1.5, 2, 2.5, 3, 4, 5, 6]; // of the largest variance, in each layer
const HEIGHTS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]; // of the read-out

/**
 * Each is a position, with the units of its weights. Of the mixture they use only a bound on S's largest eigenvalue.
 * @param {Settings} settings
 */
export function secondStarts({ mean, variances, demonstrations, depth }) {
  const spread = Math.sqrt(Math.max(...variances)) + Math.sqrt(sum(variances) / demonstrations);
  const largest = 1.1 * (spread ** 2 + dot(mean, mean));
  const isLast = Array.from({ length: depth }, (_, l) => l === depth - 1);
  return SHRINKAGES.flatMap((shrinkage) =>
    HEIGHTS.map((height) => ({
      units: isLast.map((last, l) => [1, last ? height : 1, shrinkage ** l / largest, 1]),
      position: isLast.flatMap((last) => (last ? [0, 1, 1, 0] : [shrinkage ** -0.5 - 1, 0, 1, 0])),
    })),
  );
}
