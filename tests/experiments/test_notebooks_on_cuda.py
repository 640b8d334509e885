"""The reproduce notebooks with device="cuda". They run in this process, where the stand-in is.

`beyond_softmax` is left out, since its 4,096 tasks take minutes in Triton's interpreter.
"""

import nbformat
import pytest

import ricl_core as ricl
from ricl_core.images import attacks
from tests.support import ROOT, needs_triton

pytestmark = [
    pytest.mark.cuda,
    needs_triton,
    pytest.mark.filterwarnings("ignore", "error:Using the .* because"),
]
TINY = {"depth": 1, "tasks": 8, "demonstrations": 20, "steps": 2, "test_tasks": 4}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("demonstrations", TINY),
        ("grid", TINY | {"condition": 10, "epsilon": 0.08}),
        ("your_data", TINY),
        ("beyond", TINY),
        ("beyond_images", TINY),
        ("beyond_prompt", TINY | {"shifts": 1}),
        ("images", {"epochs": 1, "rules": "standard"}),
        ("certified_images", {"epochs": 2}),
    ],
)
def test_a_notebook_trains_on_the_gpu_and_its_records_say_so(name, parameters, tmp_path, monkeypatch):
    monkeypatch.setattr(attacks, "ITERATIONS", 2)
    names = {"__name__": "__main__"}
    for cell in nbformat.read(ROOT / f"notebooks/reproduce/{name}.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
        if "parameters" in cell.metadata.get("tags", ()):
            names |= parameters | {"device": "cuda", "seeds": 1, "output_dir": str(tmp_path)}
    trained = ricl.load_records(tmp_path).query("method.str.contains('transformer')")
    assert len(trained)
    assert all("cuda" in origin["engine"] and origin["hardware"]["gpu"] for origin in trained.provenance)
    if name in ("demonstrations", "grid", "your_data", "beyond"):
        assert "triton-cuda" in {origin["engine"] for origin in trained.provenance}
