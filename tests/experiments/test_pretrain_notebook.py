"""`reproduce/pretrain.ipynb`, run in this process, and the record that it made for the package."""

import nbformat
import numpy as np
import pytest

import ricl_core as ricl
from ricl_core.experiments.records import read_record
from ricl_core.linear.pretrained import SHIPPED
from tests.support import ROOT

TINY = {"tasks": 8, "steps": 2, "test_tasks": 20, "device": "cpu"}
FAMILY = """import ricl_core as ricl
def family(rng):
    return ricl.GaussianMixture([1, 0.3], [4, 0.01]), rng.uniform(0, {reach}), 200
"""


def run(folder, **parameters):
    names = {"__name__": "__main__"}
    for cell in nbformat.read(ROOT / "notebooks/reproduce/pretrain.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
        if "parameters" in cell.metadata.get("tags", ()):
            names |= parameters | {"output_dir": str(folder)}
    return names


@pytest.mark.filterwarnings("ignore:Reusing")
def test_the_shipped_record_is_that_of_the_default_run(tmp_path, capsys):
    record = read_record(SHIPPED)
    ricl.experiments.Store(tmp_path).save(record)
    assert run(tmp_path, device="cpu")["records"] == [record]
    assert "1 found, 0 to compute" in capsys.readouterr().out
    gaps = {band: 100 * (row["model"] - row["plug_in"]) for band, row in record["robust_errors"].items()}
    assert len(gaps) == 7 and max(gaps.values()) < 0.5 and gaps["all"] < 0.3


@pytest.mark.slow
def test_a_family_in_a_file_gives_a_model_to_prompt_and_an_edit_trains_again(tmp_path):
    file = tmp_path / "my family.py"
    for reach in (0.5, 0.6):
        file.write_text(FAMILY.format(reach=reach), encoding="utf-8")
        names = run(tmp_path, family=str(file), **TINY)
    assert len(ricl.load_records(tmp_path)) == 2
    model = ricl.load_model(names["path"])
    assert model.transformer.coefficients.tolist() == names["records"][0]["coefficients"]
    labels, radii = model.prompt([[-2], [-1], [1], [2]], list("aabb"), radius=0.5).predict([[-3], [4]])
    assert labels.tolist() == ["a", "b"] and np.allclose(radii, [3, 4])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"epsilon": 0.1}, "radius of its own"),
        ({"test_tasks": 10**7}, "test_tasks.*1000000"),
        ({"family": "missing.py"}, "a .py file that exists"),
        ({"family": str(ROOT / "ricl_core/extras.py")}, "define a function called family"),
    ],
)
def test_a_wrong_parameter_is_named(tmp_path, parameters, message):
    with pytest.raises(ValueError, match=message):
        run(tmp_path, **TINY | parameters)
