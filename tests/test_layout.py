"""Who may import what, and which names are public."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

import ricl_core as ricl
from ricl_core.experiments import provenance
from tests.support import ROOT

MAY_IMPORT = {
    "theory": set(),
    "linear": {"theory"},
    "experiments": {"theory", "linear", "extras"},
    "own_data": {"theory", "linear", "experiments", "extras"},
    "images": {"theory", "linear", "experiments", "extras"},
    "display": {"extras", "companion"},
}
# Inside linear/, a module imports only from its own floor and those below. Any that is not named is mathematics.
FLOORS = {"runtime": 0, "engines": 2, "ladder": 3, "scoring": 3, "training": 4, "evaluation": 4}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("ricl_core/**/*.py")
}
REFERENCE = set(re.findall(r":: ricl_core\.([\w.]+)", (ROOT / "book/api.md").read_text("utf-8")))
NOTEBOOKS = sorted(
    [*ROOT.glob("book/*.ipynb"), *ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/*/*.ipynb")]
)


def imported(source, package=None):
    """The full name of everything of ours that the source imports."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" for alias in node.names}
    return {name for name in names if name.split(".")[0] == "ricl_core"}


def imported_by(module):
    return imported(MODULES[module].read_text("utf-8"), module.rpartition(".")[0])


def test_every_folder_has_a_place_in_the_layout():
    assert {module.split(".")[1] for module in MODULES if module.count(".") > 1} == set(MAY_IMPORT)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    names = {name for module in MODULES if module.split(".")[1] == layer for name in imported_by(module)}
    used = {f"{name}.".split(".")[1] for name in names}
    assert layer in used
    assert used - {layer} <= MAY_IMPORT[layer]


def test_imports_inside_linear_run_downwards():
    def floor(name):
        return FLOORS.get(name.split(".")[2], 1)

    inside = [module for module in MODULES if module.startswith("ricl_core.linear.")]
    pairs = [(module, name) for module in inside for name in imported_by(module) if ".linear." in name]
    assert {floor(module) for module, _ in pairs} >= {1, 2, 3, 4}
    assert not [(module, name) for module, name in pairs if floor(name) > floor(module)]


def test_the_mathematics_loads_without_numba_or_an_engine():
    script = (
        "import sys, ricl_core as ricl, ricl_core.linear.loss;"
        "ricl.LinearTransformer, ricl.context_matrix, ricl.sample_contexts, ricl.construct, ricl.linear.fit;"
        "print([name for name in sys.modules if name == 'numba' or '.engines' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").strip() == "[]"


def test_no_modules_import_each_other_in_a_circle():
    def module_of(name):
        return name if name in MODULES else name.rpartition(".")[0]

    graph = {module: set(map(module_of, imported_by(module))) for module in MODULES}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("ricl_core.linear.engines.kernel") < order.index("ricl_core.experiments.sweep")


@pytest.mark.slow
def test_the_reference_lists_the_public_names_and_each_can_be_reached():
    public = set(ricl.__all__)
    for layer in MAY_IMPORT:
        public |= {f"{layer}.{name}" for name in set(getattr(ricl, layer).__all__) - set(ricl.__all__)}
    assert public == REFERENCE
    script = f"import operator, ricl_core; operator.attrgetter(*{sorted(REFERENCE)})(ricl_core)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_notebook_uses_only_names_in_the_reference(path):
    code = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    for script in re.findall(r"^%run (?:-i )?(\S+)", code, re.M):
        code += "\n" + path.with_name(script).read_text("utf-8")
    code = TransformerManager().transform_cell(code)  # turns magics into Python
    names = {name.removeprefix("ricl_core.") for name in imported(code) - {"ricl_core"}}
    names |= set(re.findall(rf"\bricl\.((?:(?:{'|'.join(MAY_IMPORT)})\.)?\w+)", code))
    assert names
    assert names <= REFERENCE


def test_the_source_digest_covers_nested_folders(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "_PACKAGE", tmp_path)
    empty = provenance.source_digest.__wrapped__()
    (tmp_path / "linear/engines").mkdir(parents=True)
    (tmp_path / "linear/engines/kernel.py").write_text("changed", encoding="utf-8")
    assert provenance.source_digest.__wrapped__() != empty
