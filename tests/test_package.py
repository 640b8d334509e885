"""The package's shape: its extras, its copy command, and what the README and book say of it."""

import re
import shutil
import subprocess
import sys

import pytest

import ricl_core as ricl
from ricl_core.__main__ import copy
from tests.support import ROOT


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_theory_and_display_load_without_torch():
    result = python(
        "import sys, ricl_core as ricl, ricl_core.display; ricl.robust_bayes(ricl.GaussianMixture.paper(), 0.08);"
        "print({'torch', 'numba'} & set(sys.modules))"
    )
    assert result.stdout.strip() == "set()", result.stderr


@pytest.mark.slow
def test_the_base_needs_no_extra_and_names_a_missing_one():
    absent = [
        "IPython",
        "ipywidgets",
        "plotly",
        "distributed",
        "PIL",
        "pooch",
        "pyautoattack",
        "safetensors",
        "sklearn",
    ]
    result = python(
        f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        "from ricl_core import *\n"
        "import ricl_core as ricl\n"
        "for use in ('ricl.experiments.run_sweep([], 0, scheduler=1)', 'import ricl_core.display.live',\n"
        "            'ricl.images.ImageParameters', 'ricl.InContextClassifier'):\n"
        "    try: exec(use)\n"
        "    except ImportError as error: print(error)"
    )
    assert re.findall(r'pip install "\.\[(\w+)\]"', result.stdout) == ["cluster", "book", "images", "data"], (
        result.stderr
    )


def test_copy_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "_toc.yml").write_text("mine", encoding="utf-8")
    copy(tmp_path)
    assert (tmp_path / "_toc.yml").read_text(encoding="utf-8") == "mine"
    assert "_toc.yml, which differs" in capsys.readouterr().out
    assert len(ricl.load_records(tmp_path / "results/demonstrations")) == 50
    assert (tmp_path / "notebooks/reproduce/depth.ipynb").is_file()
    copy(tmp_path)
    assert "Copied 0 files" in capsys.readouterr().out


@pytest.mark.slow
def test_the_wheel_lays_out_the_same_files_as_a_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    subprocess.run([sys.executable, "-m", "ricl_core", "copy", "../wheel"], cwd=tmp_path / "site", check=True)
    copy(tmp_path / "checkout")
    wheel, checkout = (
        {path.relative_to(folder) for path in folder.rglob("*")}
        for folder in (tmp_path / "wheel", tmp_path / "checkout")
    )
    assert wheel == checkout
    assert (tmp_path / "site/ricl_core/py.typed").is_file()


@pytest.mark.slow
def test_the_readmes_examples_print_what_they_say(capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    example = "".join(re.findall(r"```python\n(.*?)```", readme, re.S))
    exec(example, {})
    promised = [float(number) for number in re.findall(r"print.*# about ([\d.]+)", example)]
    assert promised
    assert [float(word) for word in capsys.readouterr().out.split()] == pytest.approx(promised, abs=0.006)


def test_the_map_of_results_names_things_that_exist():
    text = (ROOT / "book/results_map.md").read_text(encoding="utf-8")
    tests, functions = re.findall(r"`([\w/]+\.py)::(\w+)`", text), re.findall(r"`theory\.(\w+)`", text)
    assert tests and functions
    for path, name in tests:
        assert f"def {name}(" in (ROOT / "tests" / path).read_text(encoding="utf-8")
    assert set(functions) <= set(ricl.theory.__all__)
    assert set(re.findall(r"`ricl\.(\w+)", text)) <= set(ricl.__all__)
