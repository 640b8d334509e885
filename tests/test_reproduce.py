"""`make reproduce`: which notebooks it runs, with what, and what it prints."""

import subprocess
import sys

import nbformat
import pytest

from ricl_core.images import datasets
from tests.support import ROOT
from tools import reproduce


@pytest.fixture
def calls(monkeypatch):
    """Each notebook's name and flags, in place of running it. No download succeeds."""
    made = {}

    def run(step, folder, flags):
        made[step.name] = " ".join(flags)
        nbformat.write(nbformat.v4.new_notebook(), folder / "empty.ipynb")
        return folder / "empty.ipynb"

    def download(url, md5, folder):
        raise ValueError(f"Could not download {url}.")

    monkeypatch.setattr(reproduce, "run", run)
    monkeypatch.setattr(datasets, "download", download)
    return made


def test_all_adds_each_data_set_that_is_present_and_names_the_others(calls, tmp_path, capsys):
    (tmp_path / "tiny-imagenet-200").mkdir()
    flags = f"-p optimiser bfgs -p seeds 1 -r data_dir {tmp_path} -p batch 4 -p typo 1 --log-output".split()
    reproduce.reproduce(tmp_path / "runs", ["all"], flags)
    assert calls == {
        **dict.fromkeys(reproduce.SYNTHETIC, "-p optimiser bfgs -p seeds 1 -p typo 1 --log-output"),
        "images-tiny_imagenet": "-p seeds 1 -p batch 4 -p typo 1 --log-output -p dataset tiny_imagenet "
        f"-r data_dir {tmp_path / 'tiny-imagenet-200'}",
    }
    *_, first, second = capsys.readouterr().out.strip().split("\n\n")
    assert first.startswith("Skipped CIFAR-100. Could not") and second.startswith("Skipped Caltech-256.")


@pytest.mark.parametrize(
    ("names", "flags", "message"),
    [
        (["tasks", "dept"], [], "got dept"),
        (["all"], ["-p", "dataset", "cifar100"], "takes no dataset"),
        (["all"], ["-p", "data_dir", "mistyped"], "must be a folder"),
    ],
)
def test_a_mistake_is_refused_before_any_work(calls, tmp_path, names, flags, message):
    with pytest.raises(SystemExit, match=message):
        reproduce.reproduce(tmp_path, names, flags)
    assert not calls


@pytest.mark.slow
def test_it_ends_with_our_table_beside_the_papers(tmp_path):
    flags = "ARGS=-p demonstrations 10 -p seeds 1 -p steps 2 -p test_tasks 64"
    command = ["make", "reproduce", "READY=", f"RUN={sys.executable} -m", "SWEEPS=demonstrations"]
    printed = subprocess.check_output(
        [*command, f"OUTPUT={tmp_path / 'my runs'}", flags], cwd=ROOT, encoding="utf-8"
    )
    assert "robust, paper" in printed and "67.8 ± 0.3" in printed and "**The paper**" in printed
    assert (tmp_path / "my runs/demonstrations.csv").exists()
