"""The reproduce notebooks with device="cuda". They run in this process, where the stand-in is.

`beyond_softmax` does not train there, since its 4,096 tasks take minutes in Triton's interpreter.
"""

import warnings

import pytest

import ricl_core as ricl
from ricl_core.images import attacks
from ricl_core.linear.engines import engine
from tests.notebooks import code_cells, run_cells
from tests.support import needs_triton

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.slow,
    needs_triton,
    pytest.mark.filterwarnings("ignore"),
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
    warnings.filterwarnings("error", "Using the .* because")
    run_cells(code_cells(name, **parameters, device="cuda", seeds=1, output_dir=str(tmp_path)))
    trained = ricl.load_records(tmp_path).query("method.str.contains('transformer')")
    assert len(trained)
    assert all("cuda" in origin["engine"] and origin["hardware"]["gpu"] for origin in trained.provenance)
    if name in ("demonstrations", "grid", "your_data", "beyond"):
        assert "triton-cuda" in {origin["engine"] for origin in trained.provenance}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("beyond", {"studies": "variety"}), ("beyond_images", {}), ("beyond_softmax", {"demonstrations": 4})],
)
def test_when_the_kernels_fail_their_check_the_records_name_no_gpu(name, parameters, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "kernel_fault", lambda device, size: "the test says so")
    train = ricl.train
    monkeypatch.setattr(ricl, "train", lambda *given, **named: train(*given, **named | {"tasks": 8}))
    run_cells(code_cells(name, **TINY | parameters, seeds=1, output_dir=str(tmp_path)))
    origins = ricl.load_records(tmp_path).provenance
    assert not any("cuda" in origin["engine"] or origin["hardware"]["gpu"] for origin in origins)
