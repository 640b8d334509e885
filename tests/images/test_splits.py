"""The baselines over many class splits, against Table 1's own route."""

import pandas as pd
import papermill
import pytest

from ricl_core.experiments import as_table, run_sweep
from ricl_core.images import (
    ImageParameters,
    SplitsParameters,
    evaluate_baseline,
    final_episodes,
    split_accuracies,
    split_features,
)
from ricl_core.images.splits import Subspace, split_errors
from ricl_core.images.tables import VARIANTS
from tests.support import ROOT


@pytest.mark.parametrize("seed", [0, 3])
def test_a_split_gives_table_1s_baselines_at_each_radius(tiles, small, seed):
    found = {row[:2]: row[2:] for row in split_errors(Subspace(tiles, small), small, 0.15, seed)}
    assert {variant for variant, _ in found} == set(VARIANTS)
    episodes = final_episodes(split_features(tiles, small, seed), small, seed)
    radii = {
        "protocol": 0.15,
        "half_radius": 0.075,
        "double_radius": 0.3,
        "pixel_radius": 0.3,
    }  # 48 values, d = 12
    for variant, epsilon in radii.items():
        for rule, made_for in (("nearest_mean", 0), ("plug_in", epsilon)):
            errors = evaluate_baseline(episodes, made_for, epsilon)["metrics"]
            assert found[variant, rule] == pytest.approx(tuple(errors.values()), abs=0.011)


def test_the_record_of_many_splits_gives_each_seed_the_accuracy_of_table_1s_own_jobs(tmp_path):
    def runs_of(settings):
        return as_table(run_sweep(settings.jobs(), tmp_path))

    seeds = [4, 1]
    splits = split_accuracies(runs_of(SplitsParameters.parse(seeds=seeds)).iloc[0]).robust["protocol"]
    table_1 = runs_of(ImageParameters.parse(seeds=seeds, rules="nearest_mean, plug_in", output_dir=tmp_path))
    for rule, method in (("nearest_mean", "nearest_mean"), ("plug_in", "plug_in_bayes")):
        exact = 100 * (1 - table_1[table_1.method == method].set_index("seed").robust_error)
        assert splits[rule].to_dict() == pytest.approx(exact.to_dict(), abs=0.25)
        assert abs(exact[4] - exact[1]) > 0.5  # so that swapped seeds would show


@pytest.mark.slow
@pytest.mark.parametrize(
    ("notebook", "name", "rows"),
    [("image_splits", "image-splits", 2 * 2 * len(VARIANTS)), ("certified_images", "certified", 2)],
)
def test_the_notebooks_write_their_tables_and_figures(tmp_path, notebook, name, rows):
    parameters = {"output_dir": str(tmp_path), "seeds": "2", "device": "cpu"}
    path = ROOT / f"notebooks/reproduce/{notebook}.ipynb"
    papermill.execute_notebook(path, tmp_path / "out.ipynb", parameters, progress_bar=False)
    assert len(pd.read_csv(tmp_path / f"{name}-tiles.csv")) == rows
    assert (tmp_path / f"{name}-tiles.pdf").read_bytes().startswith(b"%PDF")
