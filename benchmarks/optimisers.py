"""Adam beside BFGS on Eq. A1, and BFGS on random mixtures.

Usage: python -m benchmarks.optimisers {seeds,mixtures}
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import ortho_group

import ricl_core as ricl


def random_problem(seed: int, most_features: int = 200) -> tuple[ricl.GaussianMixture, float]:
    """A rotated mixture with a condition number of up to 1e6, and any admissible ε."""
    random = np.random.default_rng(seed)
    d = round(2 * (most_features / 2) ** random.random())
    variances = (10 ** random.uniform(0, 6)) ** np.linspace(-1, 0, d)
    # From signal in proportion to each axis's noise, to signal spread evenly.
    mean = random.normal(size=d) * variances ** random.uniform(0, 0.5)
    mean /= np.sqrt(np.sum(mean**2 / variances))
    share, plain = random.random() ** 2, ricl.GaussianMixture(mean, variances)
    # Scaling μ and ε together scales the Bayes rule's z-score. Keep its error between 1% and 35%.
    mean *= random.uniform(0.4, 2.3) / -ndtri(ricl.robust_bayes(plain, share * plain.max_epsilon).error)
    axes = ortho_group.rvs(d, random_state=random)
    mixture = ricl.GaussianMixture(axes @ mean, axes * variances @ axes.T)
    return mixture, share * mixture.max_epsilon


def seeds() -> None:
    mixture, rows = ricl.GaussianMixture.paper(), []
    ricl.train(mixture, tasks=64, steps=1)  # compiles
    for seed in range(10):
        row: dict[str, float] = {}
        for optimiser in ("adam", "bfgs"):
            start = time.perf_counter()
            run = ricl.train(mixture, seed=seed, optimiser=optimiser, progress=False)
            row[f"{optimiser} s"], row[f"{optimiser} updates"] = time.perf_counter() - start, run.updates
            row[f"{optimiser} %"] = 100 - 100 * ricl.evaluate(run.model, mixture, tasks=4000).robust_error
        rows.append(row)
    table = pd.DataFrame(rows)
    print(table.round(2), table.mean().round(2), sep="\n")


def beside_construct(seed: int) -> dict[str, float]:
    """How many points BFGS and ``construct`` end above the robust Bayes error, on one random problem."""
    mixture, epsilon = random_problem(seed)
    depth = 10 if mixture.dimension <= 24 else 4  # a deep model on many features needs a high order
    run = ricl.train(
        mixture, epsilon, depth, 1000, 10**5, seed, device="cpu", optimiser="bfgs", progress=False
    )
    models = {"bfgs": run.model, "construct": ricl.construct(mixture, epsilon, depth, 10**5)}
    row: dict[str, float] = {
        "d": mixture.dimension,
        "depth": depth,
        "passes": len(run.schedules),
        "warned": bool(run.warning),
    }
    for name, model in models.items():
        error = ricl.evaluate(model, mixture, epsilon, 10**5, 1000, device="cpu", progress=False).robust_error
        row[name] = round(100 * (error - ricl.robust_bayes(mixture, epsilon).error), 2)
    return row


def arrives(row: dict[str, float]) -> bool:
    """Whether BFGS is within a point of ``construct``, and at depth 10 within a point of the Bayes error."""
    return row["bfgs"] <= 1 + (0 if row["depth"] == 10 else row["construct"])


def mixtures() -> None:
    rows = []
    for seed in range(100):
        rows.append(beside_construct(seed))
        print(seed, rows[-1], flush=True)
    table = pd.DataFrame(rows).assign(behind=lambda runs: runs.bfgs - runs.construct)
    print(table.groupby("depth")[["bfgs", "construct", "behind"]].agg(["median", "max"]).round(2))
    print(table.groupby(["depth", "warned"]).bfgs.describe().round(2))
    if short := [seed for seed, row in enumerate(rows) if not arrives(row)]:
        sys.exit(f"BFGS ended short on problems {short}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ricl.linear.ShortfallWarning)
    {"seeds": seeds, "mixtures": mixtures}[sys.argv[1]]()
