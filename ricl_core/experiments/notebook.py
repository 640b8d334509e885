"""What a notebook's variables do not tell: how its parameters were typed, and where it first ran."""

import ast
import re
import warnings
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .records import RECORD_NAME

_BARE_LIST = re.compile(r"-?[\d.]+(, *-?[\d.]+)+")


def typed_values(namespace: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each name in ``defaults``, and of any other that the latest cell of parameters sets."""
    cells = list(_parameter_cells(namespace.get("In", []))) or [{}]
    # The notebook's own cell sets every name, and papermill's only those on the command line.
    own, latest = max(reversed(cells), key=len), cells[-1]
    values = {name: namespace.get(name) for name in (*latest, *defaults) if not name.startswith("PAPERMILL_")}
    for name, text in ChainMap(*reversed(cells)).items():
        if _BARE_LIST.fullmatch(text) and ast.literal_eval(text) == values.get(name):
            values[name] = text  # Python reads 1,500 as a pair
        unedited = ("None", str(defaults.get(name)), str(values.get(name)))
        if own.get(name, text) != text and own[name].strip("\"'") not in unedited:
            warnings.warn(
                f"{name} is {text}, and not {own[name]}: papermill's cell of parameters overrides the first one. "
                "Edit it there.",
                stacklevel=3,
            )
    return values


def _parameter_cells(history: Iterable[str]) -> Iterator[dict[str, str]]:
    """For each cell of parameters that has run, the names that it sets and their values as they were typed."""
    for cell in history:
        if cell.lstrip().startswith("# Parameters"):  # as papermill's cell does, and the notebook's own
            with suppress(SyntaxError):  # the history keeps cells that failed
                assignments = [node for node in ast.parse(cell).body if isinstance(node, ast.Assign)]
                yield {
                    ast.unparse(target): ast.get_source_segment(cell, node.value) or ""
                    for node in assignments
                    for target in node.targets
                }


def full_paths(output_dir: Path, inputs: dict[str, Path]) -> dict[str, Path]:
    """``output_dir`` in full, and where the ``inputs`` are if this notebook now runs among its records.

    Jupyter starts a kernel beside its notebook, so ``runs/out.ipynb`` would look for its records in ``runs/runs``.
    """
    here = Path.cwd()
    starts = (here, *here.parents)
    folders = (start / output_dir for start in starts if (start / output_dir).is_relative_to(here))
    records = next((folder for folder in folders if any(folder.glob(RECORD_NAME))), here / output_dir)
    paths = {"output_dir": records}
    if records != here / output_dir or any(here.glob(RECORD_NAME)):
        for name, path in inputs.items():
            paths[name] = next((start / path for start in starts if (start / path).exists()), path)
    return paths
