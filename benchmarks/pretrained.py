"""The shipped model on extreme prompts, and on real tables beside the plug-in rule and logistic regression.

Usage: python -m benchmarks.pretrained extremes
       python -m benchmarks.pretrained tables FOLDER

Each CSV file in FOLDER has a header, and a label of two classes in its last column.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ricl_core as ricl
from ricl_core.own_data.fit import fit_rows
from ricl_core.theory import plug_in_rule
from ricl_core.theory.checks import Array

KAPPA = 0.4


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


def table_accuracies(path: Path) -> pd.DataFrame:
    """Each rule's balanced accuracy in percent, clean and certified, over three folds."""
    # Imported here, since the GPU check loads this module on machines without scikit-learn.
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    table = pd.read_csv(path)
    features, labels = pd.get_dummies(table.iloc[:, :-1], dtype=float), table.iloc[:, -1]
    signs, results = np.where(labels == labels.max(), 1.0, -1.0), []
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(features, signs):
        prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        x, y = prepare.fit_transform(features.iloc[train]), signs[train]
        high, low = x[y > 0].mean(axis=0), x[y < 0].mean(axis=0)
        centre, m = (high + low) / 2, (high - low) / 2
        radius, queries = KAPPA * float(np.linalg.norm(m)), prepare.transform(features.iloc[test])
        residuals, shrunk = x - centre - y[:, None] * m, fit_rows(x, y, np.ones(len(y), bool))
        logistic = LogisticRegression(class_weight="balanced", max_iter=1000).fit(x, y)
        directions: dict[str, Any] = {
            "pretrained": ricl.pretrained().prompt(x, y, radius=radius).direction,
            "no attack": ricl.pretrained().prompt(x, y, radius=0).direction,
            "plug-in": plug_in_rule(m, residuals.T @ residuals / len(x), radius),
            "shrunk plug-in": shrunk.plug_in(radius / np.sqrt(len(m))),
        }
        distances = {name: (queries - centre) @ h / np.linalg.norm(h) for name, h in directions.items()}
        distances["logistic"] = logistic.decision_function(queries) / np.linalg.norm(logistic.coef_)
        margins = pd.DataFrame(distances).mul(signs[test], axis=0)
        for name, reach in (("clean", 0), ("certified", radius)):
            results.append((100 * (margins > reach).groupby(signs[test]).mean().mean()).rename(name))
    return pd.DataFrame(results).groupby(level=0).mean()


if __name__ == "__main__":
    if sys.argv[1:] == ["extremes"]:
        found = extreme_cosines(range(100_000))
        print(
            f"{np.sum(~(found > 0))} of {len(found):,} failed. The least cosine with m is {found.min():.2g}."
        )
    elif sys.argv[1:2] == ["tables"] and (paths := sorted(Path(sys.argv[-1]).glob("*.csv"))):
        accuracies = pd.concat({path.stem: table_accuracies(path) for path in paths})
        print(accuracies.xs("certified", level=1).round(1).to_string(), end="\n\n")
        print(accuracies.groupby(level=1).mean().round(2).to_string())
    else:
        sys.exit(__doc__)
