"""Chapters 10 to 13 with a reader's own settings, and the links in the map of results."""

import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import ndtr

import ricl_core as ricl
from ricl_core.experiments import DemonstrationsSweep, DepthSweep, TasksSweep, run_sweep
from tests.book.chapters import Chapter
from tests.support import ROOT

MEAN = np.array([3.0, -6.0, 2.0, 4.0])
COVARIANCE = 12 * np.array([[2, -1.5, 0, 0.3], [-1.5, 2, 0.2, 0], [0, 0.2, 1, 0.4], [0.3, 0, 0.4, 0.7]])
MIXTURE, EPSILON, RADIUS = ricl.GaussianMixture(MEAN, COVARIANCE), 1.2, 2.4


def error(h, mean=MEAN, covariance=COVARIANCE, radius=RADIUS):
    """Lemma B.1."""
    spread = np.sqrt(((h @ covariance) * h).sum(-1))
    return ndtr((radius * np.linalg.norm(h, axis=-1) - h @ mean) / spread)


def best_direction(mean=MEAN, covariance=COVARIANCE, radius=RADIUS):
    """The ridge direction with the least error, by a search that does not use Eq. 9."""

    def ridge(log_tau):
        return np.linalg.solve(covariance + np.exp(log_tau) * np.eye(len(mean)), mean)

    search = minimize_scalar(lambda log_tau: error(ridge(log_tau), mean, covariance, radius), bounds=(-3, 6))
    return ridge(search.x)


def test_demonstrations_follow_the_slack_and_the_mixture():
    chapter = Chapter("10_demonstrations", slack=2.5, tolerance=0.03, mixture=MIXTURE, epsilon=EPSILON)
    _, readouts = chapter.shown("prompt_view", d=64)
    needed = int(readouts["under attack"])

    noise = np.random.default_rng(1).normal(size=(20_000, 64))
    too_few, enough = (
        error(1 + noise / np.sqrt(N), np.ones(64), np.eye(64), 8 - 2.5).mean() - ndtr(-2.5)
        for N in (needed - 1, needed)
    )
    sampling_noise = 5e-4
    assert too_few > 0.03 - sampling_noise
    assert enough < 0.03 + sampling_noise

    floor = 100 * (error(MEAN) - error(best_direction()))
    assert chapter.names["floor"] == pytest.approx(floor, abs=1e-3)
    assert chapter.names["excess"][-1] == pytest.approx(floor, abs=0.1)
    assert f"radius is {RADIUS / np.linalg.norm(MEAN):.0%} of ‖μ‖" in chapter.prose[0]


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")  # 40 updates make poor models
def test_experiments_take_the_mixture_and_the_attack_from_the_records(tmp_path):
    problem = {"mean": MEAN, "covariance": COVARIANCE, "epsilon": EPSILON, "seeds": 1, "device": "cpu"}
    sizes = {"depth": 2, "tasks": 64, "demonstrations": 50, "steps": 40, "test_tasks": 50}
    for sweep, swept in [
        (DepthSweep, {"depth": [1, 2]}),
        (TasksSweep, {"tasks": [64]}),
        (DemonstrationsSweep, {"demonstrations": [100]}),
    ]:
        run_sweep(sweep(**problem, **sizes | swept).jobs(), tmp_path)
    folders = {f"{size}_folder": tmp_path for size in ("depth", "tasks", "demonstrations")}
    chapter = Chapter("11_experiments", **folders)

    (plot,), readouts = chapter.shown("weights_view", depth=1)
    axes, h = np.linalg.eigh(COVARIANCE).eigenvectors, best_direction()
    bayes, one_layer, _ = (trace["y"] for trace in plot["data"])
    assert bayes == pytest.approx(np.abs(h @ axes) / np.linalg.norm(h), abs=1e-4)
    assert one_layer == pytest.approx(np.abs(MEAN @ axes) / np.linalg.norm(MEAN), abs=1e-4)
    assert readouts["Robust error: Bayes"] == f"{error(h):.2%}"

    assert "(paper" not in str(chapter.shown("seeds_view"))
    assert "We agree" not in "".join(chapter.prose)

    shutil.copy(next(ricl.recorded_results("depth").glob("*.json")), tmp_path)
    with pytest.raises(ValueError, match="depth_folder must share one mixture"):
        Chapter("11_experiments", **folders)


def test_images_follow_the_folder_and_the_made_up_task(tmp_path):
    accuracies = {}
    for path in ricl.recorded_results("images").glob("*-seed3-*.json"):
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["config"]["dataset"] == "tiny_imagenet":
            shutil.copy(path, tmp_path)
            accuracies[record["config"]["method"]] = f"{1 - record['metrics']['robust_error']:.1%}"
    chapter = Chapter("12_images", folder=tmp_path, mixture=MIXTURE, epsilon=EPSILON)

    _, readouts = chapter.shown("view", strength=0.1)
    assert readouts["Nearest mean"] == accuracies["nearest_mean"]
    assert readouts["Plug-in robust Bayes"] == accuracies["plug_in_bayes"]
    assert readouts[""].startswith("Tiny ImageNet, 1 seed,")
    # Four standard errors of 400 queries.
    assert float(chapter.names["exact"]) == pytest.approx(1 - error(MEAN), abs=0.08)

    # Gains pair runs by seed, whatever their order, and leave out a seed that only the baseline has.
    rules = {
        "nearest_mean": {"seed": [2, 0, 1], "robust_error": [0.5, 0.4, 0.3], "clean_error": [0.3, 0.2, 0.1]},
        "adversarial": {"seed": [0, 2], "robust_error": [0.35, 0.52], "clean_error": [0.1, 0.3]},
    }
    table = chapter.names["gains_by_seed"]({k: pd.DataFrame(v).set_index("seed") for k, v in rules.items()})
    assert table.values.tolist() == [[0, "60.0 (80.0)", "+5.0 (+10.0)"], [2, "50.0 (70.0)", "-2.0 (+0.0)"]]


def test_own_idea_predicts_and_trains_for_the_readers_mixture():
    chapter = Chapter("14_own_idea", mixture=MIXTURE, epsilon=EPSILON, depth=3)

    (plot,), readouts = chapter.shown("learning", loss="Logistic", step=300)
    trained, predicted = (np.array(trace["y"]) for trace in plot["data"])
    h = best_direction()
    assert predicted == pytest.approx(2 * h, rel=1e-3)  # the margin's mean equals its variance, so ω = 2
    assert readouts["Robust Bayes error"] == f"{error(h):.1%}"
    assert error(trained) < error(h) + 0.005 < error(MEAN)

    variances, axes = np.linalg.eigh(COVARIANCE)
    mean = np.abs(MEAN @ axes)[[0, -1]]
    across, up = best_direction(mean, np.diag(variances[[0, -1]]), 0.4 * np.linalg.norm(mean))
    (plot,), _ = chapter.shown("risks", share=0.4)
    _, logistic, _, hinge, bayes = (trace["x"][0] for trace in plot["data"])
    assert [logistic, hinge, bayes] == pytest.approx([np.degrees(np.arctan2(up, across))] * 3, abs=0.6)


@pytest.mark.parametrize(
    ("stem", "settings", "message"),
    [
        ("10_demonstrations", {"slack": 0}, "slack must be above 0"),
        ("10_demonstrations", {"tolerance": 5}, "tolerance must be a fraction"),
        ("11_experiments", {"depth_folder": ricl.recorded_results("tasks")}, "reproduce/depth.ipynb"),
        ("12_images", {"folder": ricl.recorded_results("depth")}, "reproduce/images.ipynb"),
        ("14_own_idea", {"epsilon": 3}, "erase the mean"),
        ("14_own_idea", {"depth": 0}, "depth must be a whole number"),
    ],
)
def test_impossible_settings_are_explained(stem, settings, message):
    with pytest.raises(ValueError, match=message):
        Chapter(stem, **settings)


def test_the_map_links_every_lemma_and_theorem_to_its_statement():
    statements = {
        name: f"../notebooks/{path.stem}.html#{re.sub('[ .]', '-', name.lower())}"
        for path in ROOT.glob("notebooks/*.ipynb")
        for name in re.findall(r"> \*\*((?:Lemma|Theorem|Corollary) \w\.\d+)", path.read_text("utf-8"))
    }
    boxes = ElementTree.parse(ROOT / "book/diagrams/results.svg").iterfind("{*}a")
    assert {box.findtext(".//{*}text"): box.get("href") for box in boxes} == statements


def test_certified_runs_join_only_the_table_whose_episodes_they_share(tmp_path):
    for path in ricl.recorded_results("image_studies").glob("certified*-seed[01]-*.json"):
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["config"]["dataset"] == "tiny_imagenet":
            record["config"]["test_epsilon"] = 0.2
        (tmp_path / path.name).write_text(json.dumps(record), encoding="utf-8")
    chapter = Chapter("12_images", certified_folder=tmp_path)

    learners = ricl.load_records(tmp_path).query("dataset == 'cifar100' and method == 'diagonal_transformer'")
    _, readouts = chapter.shown("view", strength=0.1, title="CIFAR-100")
    assert readouts["Certified learner"] == f"{1 - learners.robust_error.mean():.1%}"
    assert readouts[""].startswith("CIFAR-100, 2 seeds,")
    assert "Certified learner" not in chapter.shown("view", title="Tiny ImageNet")[1]
