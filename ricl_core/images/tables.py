"""Image records beside the paper's Table 1."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..experiments.published import TABLE_1
from ..experiments.tables import differing_settings, spread, summarise
from .protocol import Protocol


class Rule(NamedTuple):
    method: str
    robust: bool  # whether it is made with the attack in mind
    title: str
    colour: str


Rules = Mapping[str, Rule]
RULES = {
    "standard": Rule("transformer", False, "Standard transformer", "standard"),
    "adversarial": Rule("transformer", True, "Adversarial transformer", "adversarial"),
    "nearest_mean": Rule("nearest_mean", False, "Nearest mean", "baseline"),
    "plug_in": Rule("plug_in_bayes", True, "Plug-in robust Bayes", "other"),
}
CERTIFIED = {
    "certified": Rule("diagonal_transformer", True, "Certified learner", "constructed"),
    "prior": Rule("prior_rule", True, "Prior rule", "neutral"),
}
VARIANTS = {
    "protocol": "The paper's protocol",
    "redrawn": "Other prompts and queries",
    "leaked": "PCA fitted on every class",
    "training_queries": "Queries from training images",
    "half_components": "Half the components",
    "half_demonstrations": "Half the demonstrations",
    "half_radius": "Pixels from −1 to 1",
    "wider_radius": "1.5 times the radius",
    "double_radius": "Twice the radius",
    "pixel_radius": "d counts pixel values",
    "whitened": "Whitened components",
}
_EPISODE = ("components", "held_out", "demonstrations", "queries")
TITLES = {"cifar100": "CIFAR-100", "tiny_imagenet": "Tiny ImageNet", "caltech256": "Caltech-256"}


def by_rule(runs: pd.DataFrame, dataset: str, rules: Rules = RULES) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each rule's name and its runs on `dataset`, of which there may be none."""
    for name, (method, robust, *_) in rules.items():
        yield name, runs[(runs.dataset == dataset) & (runs.method == method) & ((runs.epsilon > 0) == robust)]


def comparison(runs: pd.DataFrame, dataset: str, rules: Rules = RULES) -> pd.DataFrame:
    """One row a rule: its number of seeds, and our accuracies or "not run".

    Runs of a rule whose settings differ get a row each. Table 1 stands beside them if they have its ε and episodes.
    """
    ours, rows = runs[runs.dataset == dataset], []
    is_papers = dataset in TABLE_1 and set(ours.test_epsilon) <= {0.1}
    sizes = [(key, getattr(Protocol.paper(dataset), key)) for key in _EPISODE]
    is_papers &= all(protocol[key] == size for protocol in ours.protocol for key, size in sizes)
    for name, own in by_rule(runs, dataset, rules):
        settings = differing_settings(own, ["method"])
        for _, part in own.groupby([own[key].map(str) for key in settings]) if settings else [((), own)]:
            title = ", ".join([rules[name].title, *(f"{key} {part[key].iloc[0]}" for key in settings)])
            row = {"rule": title, "seeds": len(part)}
            for start, kind in ((0, "clean"), (2, "robust")):
                column = f"{kind}_accuracy"
                row[f"{kind} (%)"] = (
                    spread(summarise(part, "method"), column).item() if len(part) else "not run"
                )
                if is_papers:
                    theirs = TABLE_1[dataset].get(name)
                    row[f"{kind}, paper"] = f"{theirs[start]} ± {theirs[start + 1]}" if theirs else "-"
            rows.append(row)
    return pd.DataFrame(rows)


def accuracy_curve(runs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Attack strengths ε, and one rule's accuracy at each in percent, averaged over its seeds."""
    if settings := differing_settings(runs, ["dataset", "method", "training"]):
        raise ValueError(f"A rule's runs must differ only in their seeds; these differ in {settings[0]}.")
    errors = np.mean([curve["robust_error"] for curve in runs.curve], axis=0)
    return np.array(runs.curve.iloc[0]["test_epsilon"]), 100 * (1 - errors)


def split_accuracies(run: pd.Series) -> pd.DataFrame:
    """A record of ``reproduce/image_splits.ipynb`` as accuracies in percent, by variant, rule and seed."""
    parts = {
        (variant, rule): pd.DataFrame(errors, index=run.seeds)
        for variant, rules in run.splits.items()
        for rule, errors in rules.items()
    }
    errors = pd.concat(parts, names=["variant", "rule", "seed"]).sort_index()
    return 100 * (1 - errors.rename(columns={"clean_error": "clean", "robust_error": "robust"}))


def variant_table(accuracies: pd.DataFrame) -> pd.DataFrame:
    """From ``split_accuracies``, each variant's mean robust and clean accuracy for both baselines."""
    means = accuracies.groupby(["variant", "rule"]).mean().map("{:.1f}".format)
    cells = (means.robust + " (" + means.clean + ")").unstack().loc[list(VARIANTS)]
    titles = {"nearest_mean": "nearest mean", "plug_in": "plug-in"}
    return cells.rename(index=VARIANTS, columns=titles).rename_axis(columns=None).reset_index()
