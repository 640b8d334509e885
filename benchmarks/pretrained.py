"""The shipped model on extreme prompts.

Usage: python -m benchmarks.pretrained
"""

import numpy as np

import ricl_core as ricl
from ricl_core.theory.checks import Array


def extreme_prompt(seed: int) -> tuple[Array, np.ndarray]:
    """2 to 2,000 rows of 1 to 2,000 features, and which of them are positive."""
    rng = np.random.default_rng(seed)
    rows, d = round(2 * 1000 ** rng.random() ** 2), round(2000 ** rng.random() ** 2)
    d = min(d, max(30, 20_000 // rows))
    positive = np.arange(rows) < np.clip(round(rows * rng.random() ** 3), 1, rows - 1)
    noise = rng.standard_t(rng.choice([1, 3, 100]), (rows, d))
    deviations = (10 ** rng.uniform(0, 8)) ** -rng.random(d)  # condition numbers up to 1e16
    mean = rng.standard_normal(d) * deviations ** rng.uniform(-0.5, 1.5)
    mean *= 10 ** rng.uniform(-6, 6) / np.linalg.norm(mean)
    x = noise * deviations * (rng.random(d) > rng.choice([0, 0.5]))  # some features have no noise
    if rng.random() < 0.5:  # so that the class means lie as close as ``mean`` says, however few the rows
        x -= np.where(positive[:, None], x[positive].mean(axis=0), x[~positive].mean(axis=0))
    x += np.where(positive[:, None], mean, -mean)
    mirror = rng.standard_normal(d)
    x -= 2 * np.outer(x @ mirror, mirror) / (mirror @ mirror)
    return x * 10 ** rng.uniform(-50, 50), positive


def extreme_cosines(seeds: range) -> Array:
    """For each extreme prompt, the cosine between the model's direction and m. An overflow gives 0 or NaN."""
    model, cosines = ricl.pretrained(), []
    for seed in seeds:
        x, positive = extreme_prompt(seed)
        m = (x[positive].mean(axis=0) - x[~positive].mean(axis=0)) / 2
        rng, length = np.random.default_rng([seed, 1]), np.linalg.norm(m)
        kappa = rng.choice([0, 10 ** rng.uniform(-9, 0), rng.random(), 1 - 10 ** rng.uniform(-6, 0)])
        cosines.append(model.prompt(x, positive, radius=kappa * length).direction @ m / length)
    return np.array(cosines)


if __name__ == "__main__":
    found = extreme_cosines(range(100_000))
    print(f"{np.sum(~(found > 0))} of {len(found):,} failed. The least cosine with m is {found.min():.2g}.")
