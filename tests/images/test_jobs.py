import pickle
import shutil
from dataclasses import replace

import pytest

from ricl_core.experiments.records import as_table, load_records
from ricl_core.experiments.sweep import run_sweep
from ricl_core.images import attacks, jobs as image_jobs, training
from ricl_core.images.jobs import ImageParameters
from ricl_core.images.tables import comparison


@pytest.fixture(autouse=True)
def brief_attacks(monkeypatch):
    monkeypatch.setattr(attacks, "ITERATIONS", 5)


def sweep(**given):
    settings = ImageParameters.parse(device="cpu", **given)
    return run_sweep(settings.jobs(), settings.output_dir, settings.force)


@pytest.mark.slow
def test_caltech_256_from_archive_to_table(tmp_path, write_images):
    root = tmp_path / "256_ObjectCategories"
    names = ["001.ak47", "002.american-flag", "056.dog", "198.spider", "255.tennis-shoes", "256.toad"]
    for name in [*names, "257.clutter"]:
        write_images((root / name / f"{name[:3]}_{index:04}.jpg" for index in range(1, 83)), size=(9, 14))
    (root / "198.spider" / "RENAME2").write_text("a script", encoding="utf-8")
    (root / "056.dog" / "greg").mkdir()
    (root / "056.dog" / "greg" / "stray.jpg").write_text("not an image", encoding="utf-8")
    archive = shutil.make_archive(root, "tar", tmp_path, root.name)

    given = {"dataset": "Caltech-256", "data_dir": archive, "epochs": 2, "output_dir": tmp_path / "runs"}
    settings = ImageParameters.parse(**given)
    assert settings.images.classes == names
    assert {rows.shape for rows in settings.images.train} == {(60, 3 * 64 * 64)}
    assert {rows.shape for rows in settings.images.query} == {(20, 3 * 64 * 64)}
    assert "quick preset shrank" in settings.describe() and "held_out: 10 → 2" in settings.describe()

    sweep(**given)
    runs = load_records(tmp_path / "runs")
    assert sorted(zip(runs.method, runs.epsilon, runs.epochs, strict=True)) == [
        ("nearest_mean", 0, 0),
        ("plug_in_bayes", 0.1, 0),
        ("transformer", 0, 2),
        ("transformer", 0.1, 2),
    ]
    assert set(runs.fingerprint) == {settings.images.fingerprint}
    assert (runs.robust_error >= runs.clean_error).all()
    table = comparison(runs, "caltech256")
    assert table.seeds.tolist() == [1, 1, 1, 1]
    assert "robust, paper" not in table


@pytest.mark.slow
def test_saved_weights_are_reused_with_their_history_unless_forced(tmp_path, monkeypatch):
    given = {"epochs": 1, "rules": "standard", "cache_dir": tmp_path / "cache"}
    monkeypatch.setattr(training, "commit", lambda: "first")
    (first,) = sweep(output_dir=tmp_path / "one", **given)
    monkeypatch.setattr(training, "commit", lambda: "second")
    (reused,) = sweep(output_dir=tmp_path / "two", **given)
    (forced,) = sweep(output_dir=tmp_path / "two", force=True, **given)

    assert [run["provenance"]["training"][0]["commit"] for run in (reused, forced)] == ["first", "second"]
    assert first["metrics"] == reused["metrics"] == forced["metrics"]
    parts = first["provenance"]["training"][0], reused["provenance"]["attacks"]
    assert reused["provenance"]["seconds"] == pytest.approx(sum(part["seconds"] for part in parts), abs=0.01)
    assert comparison(as_table([first]), "tiles")["robust (%)"].tolist()[1:] == ["not run"] * 3


def test_a_worker_reads_the_data_itself_and_refuses_other_data(tmp_path):
    (job,) = ImageParameters.parse(rules="nearest_mean", output_dir=tmp_path).jobs()
    here = job.run()
    image_jobs._decoded.clear()
    assert pickle.loads(pickle.dumps(job)).run() == here
    with pytest.raises(ValueError, match="same data at the same path"):
        replace(job, fingerprint="another").run()


def test_parameters_as_people_type_them(tmp_path):
    settings = ImageParameters.parse(dataset=" Tiny ImageNet", rules="Plug-in, standard", epochs="3e1")
    assert (settings.dataset, settings.rules, settings.epochs) == (
        "tiny_imagenet",
        ["standard", "plug_in"],
        30,
    )
    assert ImageParameters.parse(data_dir=tmp_path).source == ("folder", tmp_path)
    assert ImageParameters.parse(preset="paper").source == ("cifar100", None)


@pytest.mark.parametrize("given", [{"dataset": "cifar10"}, {"rules": "svm"}, {"epsilon": 0}, {"epochs": 0}])
def test_bad_parameters_are_refused_by_name(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        ImageParameters.parse(**given)
