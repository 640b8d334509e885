"""Run reproduce notebooks at the paper's sizes, then print their tables. This is what `make reproduce` runs.

Usage: python -m tools.reproduce OUTPUT NAME... [papermill's flags]

The name `all` stands for the three synthetic sweeps and Table 1, on each data set that can be had.
"""

import subprocess
import sys
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import nbformat
from papermill import inspect_notebook

from ricl_core.images import TITLES
from ricl_core.images.datasets import locate

NOTEBOOKS = Path(__file__).parents[1] / "notebooks/reproduce"
SYNTHETIC = ("demonstrations", "tasks", "depth")
_SETTERS = ("-p", "--parameters", "-r", "--parameters_raw")  # each is followed by a name and a value


class Step(NamedTuple):
    notebook: str
    dataset: str | None = None  # of Table 1

    @property
    def name(self) -> str:
        return f"{self.notebook}-{self.dataset}" if self.dataset else self.notebook


def steps_of(names: list[str]) -> list[Step]:
    known = sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb"))
    if unknown := [name for name in names if name not in (*known, "all")]:
        sys.exit(f"SWEEPS must be all, or names among {', '.join(known)}; got {unknown[0]}.")
    paper = [*map(Step, SYNTHETIC), *(Step("images", dataset) for dataset in TITLES)]
    return list(dict.fromkeys(step for name in names for step in (paper if name == "all" else [Step(name)])))


def parameters_of(step: Step) -> set[str]:
    return set(inspect_notebook(NOTEBOOKS / f"{step.notebook}.ipynb"))


def without(flags: list[str], names: set[str]) -> tuple[list[str], dict[str, str]]:
    """The flags that set none of these parameters, and the values that the others set."""
    kept, values, words = [], {}, iter(flags)
    for word in words:
        setting = [next(words, ""), next(words, "")] if word in _SETTERS else []
        if setting and setting[0] in names:
            values[setting[0]] = setting[1]
        else:
            kept += [word, *setting]
    return kept, values


def data_flags(dataset: str, flags: list[str]) -> list[str]:
    """The flags, pointed at this data set. A `data_dir` among them is a folder for all the data sets."""
    flags, given = without(flags, {"data_dir"})
    source = locate(dataset, given.get("data_dir"), shared=True)
    return [*flags, "-p", "dataset", dataset, "-r", "data_dir", str(source)]


def run(step: Step, folder: Path, flags: list[str]) -> Path:
    """The executed notebook. One that fails ends the command."""
    executed = folder / f"{step.name}.ipynb"
    command = [sys.executable, "-m", "papermill", str(NOTEBOOKS / f"{step.notebook}.ipynb"), str(executed)]
    command += ["--no-progress-bar", "--stderr-file", "-", "-p", "preset", "paper"]
    if subprocess.run([*command, "-r", "output_dir", str(folder), *flags]).returncode:
        sys.exit(
            f"{step.name} failed. What has finished is saved, and the same command carries on from there."
        )
    return executed


def findings(executed: Path) -> Iterator[str]:
    """A notebook's tables and computed sentences, and what it quotes of the paper."""
    for cell in nbformat.read(executed, 4).cells:
        if cell.cell_type == "markdown" and "**The paper**" in cell.source:
            yield cell.source[cell.source.index("**The paper**") :]
        for output in cell.get("outputs", []):
            shown = output.get("data", {})
            if "wide-table" in shown.get("text/html", ""):
                yield shown["text/plain"]
            elif "text/markdown" in shown:
                yield shown["text/markdown"]


def reproduce(folder: Path, names: list[str], flags: list[str]) -> None:
    steps, report, skipped = steps_of(names), [], []
    taken = set().union(*map(parameters_of, steps))  # any other name is left in, for the notebook to refuse
    _, given = without(flags, {"data_dir", "dataset"})
    if "all" in names and ("dataset" in given or not Path(given.get("data_dir", "")).expanduser().is_dir()):
        sys.exit("SWEEPS=all takes no dataset, and its data_dir must be a folder for all the data sets.")
    folder.mkdir(parents=True, exist_ok=True)
    for step in steps:
        print(f"{step.name}…", flush=True)
        own, _ = without(flags, taken - parameters_of(step))
        if step.dataset:
            try:
                own = data_flags(step.dataset, own)
            except ValueError as error:
                skipped.append(f"Skipped {TITLES[step.dataset]}. {error}")
                continue
        report += [f"## {step.name}", *findings(run(step, folder, own))]
    print("", *report, *skipped, sep="\n\n")


if __name__ == "__main__":
    output, *arguments = sys.argv[1:]
    chosen = list(takewhile(lambda word: not word.startswith("-"), arguments))
    reproduce(Path(output).expanduser(), chosen, arguments[len(chosen) :])
