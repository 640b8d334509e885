import errno
import json
import os
import shutil
from dataclasses import dataclass, replace

import pandas as pd
import pytest

import ricl_core as ricl
from ricl_core.experiments import store, tables
from ricl_core.experiments.files import write_atomically
from ricl_core.experiments.linear_jobs import LinearJob
from ricl_core.experiments.records import read_record
from ricl_core.experiments.sweep import run_sweep
from tests.support import ROOT, rotated_mixture

JOB = LinearJob(
    "test", rotated_mixture(3), 0.1, 0.1, 0, depth=2, tasks=20, demonstrations=10, steps=20, test_tasks=20
)
FIXTURE = ROOT / "tests/fixtures/format-1.json"
pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")


@dataclass
class Scripted:
    seed: int
    error: float = 0.25

    @property
    def config(self):
        return {
            "experiment": "test",
            "method": "rule",
            "epsilon": 0.0,
            "test_epsilon": 0.0,
            "seed": self.seed,
        }

    def engine(self):
        return "none"

    def run(self):
        return {"metrics": {"clean_error": 1 / self.seed, "robust_error": self.error}}


@pytest.fixture
def saved(tmp_path):
    run_sweep([JOB], tmp_path)
    return next(tmp_path.glob("*.json"))


def test_a_record_restores_its_model(saved):
    record = read_record(saved)
    mixture = ricl.GaussianMixture(**record["config"]["mixture"])
    score = ricl.evaluate(
        ricl.LinearTransformer.from_coefficients(record["coefficients"]), mixture, 0.1, 10, 20, 0
    )
    assert score.robust_error == record["metrics"]["robust_error"]
    assert {"commit", "versions", "hardware", "engine", "seconds"} <= record["provenance"].keys()


def test_a_record_is_reused_unless_forced(saved):
    written = saved.stat().st_ino
    run_sweep([JOB], saved.parent)
    assert saved.stat().st_ino == written
    run_sweep([JOB], saved.parent, force=True)
    assert saved.stat().st_ino != written


def test_identity_is_config_engine_and_algorithm(tmp_path, monkeypatch):
    path = store.Store(tmp_path).path
    jobs = [
        JOB,
        replace(JOB, steps=21),
        replace(JOB, mixture=rotated_mixture(3, 1)),
        replace(JOB, test_epsilon=0),
    ]
    paths = {path(job.config, "numba") for job in jobs} | {path(JOB.config, "torch-cuda")}
    monkeypatch.setattr(store, "algorithm", lambda config: 9)
    assert len(paths | {path(JOB.config, "numba")}) == 6


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace('"metrics"', '"other"'),
        lambda text: text.replace('"coefficients"', '"other"'),
        lambda text: text.replace('"coefficients"', '"coefficients": null, "other"'),
        lambda text: text.replace('"coefficients"', '"coefficients": [[1.0, 1.0, 1.0, 1.0]], "other"'),
        lambda text: text.replace('"robust_error": ', '"robust_error": NaN, "was": '),
        lambda text: text.replace('"steps": 20', '"steps": 5'),
    ],
)
def test_a_damaged_record_is_named_kept_and_redone(saved, damage):
    whole, broken = read_record(saved), damage(saved.read_text(encoding="utf-8"))
    saved.write_text(broken, encoding="utf-8")
    with pytest.warns(UserWarning, match=f"{saved.name} is damaged"):
        (redone,) = run_sweep([JOB], saved.parent)
    assert redone["coefficients"] == read_record(saved)["coefficients"] == whole["coefficients"]
    assert saved.with_suffix(".damaged").read_text(encoding="utf-8") == broken


@pytest.mark.parametrize("force", [False, True])
def test_a_newer_format_is_refused_by_name_and_left_alone(saved, force):
    saved.write_text('{"format": 2}', encoding="utf-8")
    for attempt in (lambda: run_sweep([JOB], saved.parent, force), lambda: ricl.load_records(saved.parent)):
        with pytest.raises(ValueError, match=f"{saved.name} has format 2"):
            attempt()
    assert saved.read_text(encoding="utf-8") == '{"format": 2}'


def test_other_source_code_gives_a_warning(saved):
    saved.write_text(
        saved.read_text(encoding="utf-8").replace('"source": "', '"source": "x'), encoding="utf-8"
    )
    with pytest.warns(UserWarning, match="other source code"):
        run_sweep([JOB], saved.parent)


def test_a_record_with_null_diagnostics_is_reused(saved):
    saved.write_text(json.dumps(read_record(saved) | {"diagnostics": None}), encoding="utf-8")
    assert run_sweep([JOB], saved.parent)[0]["diagnostics"] is None


def test_one_failure_does_not_lose_the_rest(tmp_path):
    with pytest.raises(RuntimeError, match=r"(?s)1 of 3 runs failed.*\(seed 0\): ZeroDivisionError"):
        run_sweep([Scripted(1), Scripted(0), Scripted(2)], tmp_path)
    assert sorted(ricl.load_records(tmp_path).seed) == [1, 2]


def test_a_non_finite_number_is_null(tmp_path):
    run_sweep([Scripted(1, float("nan"))], tmp_path)
    assert '"robust_error": null' in next(tmp_path.iterdir()).read_text(encoding="utf-8")


def test_a_failed_write_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(UnicodeError):
        write_atomically(saved, "half \ud800")
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_a_full_disk_is_named_and_leaves_the_old_file(saved, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=f"(?s)No space left.*{saved.name} was not written"):
        run_sweep([JOB], saved.parent, force=True)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_the_format_1_fixture_opens_whole_and_keeps_its_name(tmp_path):
    record = read_record(FIXTURE)
    assert record == json.loads(FIXTURE.read_text(encoding="utf-8"))
    config, mixture = record["config"], ricl.GaussianMixture(**record["config"]["mixture"])
    model = ricl.LinearTransformer.from_coefficients(record["coefficients"])
    sizes = config["demonstrations"], config["test_tasks"], config["seed"]
    score = ricl.evaluate(model, mixture, config["test_epsilon"], *sizes, device="cpu")
    assert score.robust_error == pytest.approx(record["metrics"]["robust_error"], abs=1e-9)
    assert (
        store.Store(tmp_path).path(config, "numba").name
        == "demonstrations-transformer-seed0-c180f2528665225b.json"
    )


@pytest.mark.parametrize(
    ("folder", "recomputed"),
    [
        ("converged", {"transformer"}),
        ("beyond_softmax", {"transformer"}),
        ("demonstrations", set()),
        ("images", set()),
        ("beyond", set()),
        ("rates", set()),
    ],
)
def test_only_records_that_may_lack_the_second_start_of_bfgs_are_not_reused(tmp_path, folder, recomputed):
    runs, path = ricl.load_records(ricl.recorded_results(folder)), store.Store(tmp_path).path
    runs = runs[runs.experiment != "beyond"]  # which leaves that folder's study on images
    assert len(runs)
    renamed = {run.method for run in runs.itertuples() if path(run.config, run.engine).name != run.path.name}
    assert renamed == recomputed


def test_a_folder_loads_despite_an_editors_encoding_and_a_damaged_neighbour(tmp_path):
    (tmp_path / "resaved.json").write_text(
        FIXTURE.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n"
    )
    shutil.copy(FIXTURE, tmp_path / "._resource-fork.json")
    (tmp_path / "broken.json").write_text("{", encoding="utf-8")
    with pytest.warns(UserWarning, match="broken.json is damaged"):
        assert ricl.load_records(tmp_path).training.tolist() == ["adversarial"]
    with pytest.raises(ValueError, match="found none"):
        ricl.load_records(tmp_path / "absent")


def test_summaries_use_the_sample_deviation():
    runs = pd.DataFrame(
        {"depth": 1, "training": "standard", "seed": [0, 1], "clean_error": [0.1, 0.3], "robust_error": 1}
    )
    assert tables.readable(tables.summarise(runs, "depth")).iloc[0].tolist()[2:] == [
        2,
        "80.0 ± 14.1",
        "0.0 ± 0.0",
    ]


def test_text_stays_text_in_exports(tmp_path):
    table = pd.DataFrame({"=label": ["=1+1", r"[50% a_b \x < ±"], "score": [-1.5, 2]})
    tables.write_csv(table, tmp_path / "t.csv")
    tables.write_latex(table, tmp_path / "t.tex")
    assert (tmp_path / "t.csv").read_text(encoding="utf-8").splitlines()[:2] == [
        "'=label,score",
        "'=1+1,-1.5",
    ]
    assert r"{[}50\% a\_b \textbackslash x $<$ $\pm$ & 2.0 \\" in (tmp_path / "t.tex").read_text(
        encoding="utf-8"
    )
