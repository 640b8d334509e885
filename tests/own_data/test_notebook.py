"""One run on a known mixture, saved as Excel would save it, with labels that look like code."""

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest

import ricl_core as ricl
from tests.support import ROOT, rotated_mixture

pytestmark = pytest.mark.slow
TRUTH, ROWS, RADIUS, LABELS = rotated_mixture(4, seed=1), 8000, 0.6, ("=1+1", "<b>dog</b>")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, draw):
    folder, (x, y) = tmp_path_factory.mktemp("notebook"), draw(TRUTH, ROWS)
    frame = pd.DataFrame(x, columns=list("abcd")).assign(Kind=np.where(y > 0, *LABELS))
    frame.to_csv(folder / "pets.csv", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    parameters = {"data": "pets.csv", "label": "kind", "radius": RADIUS, "seeds": 1, "device": "cpu"}
    notebook = ROOT / "notebooks/reproduce/your_data.ipynb"
    papermill.execute_notebook(notebook, folder / "out.ipynb", parameters, cwd=folder, progress_bar=False)
    return folder


def test_it_recovers_the_bayes_errors_within_three_standard_errors(folder):
    fitted = pd.read_csv(folder / "runs/your_data-fit.csv", index_col="quantity").value
    runs = ricl.load_records(folder / "runs").set_index(["method", "training"])
    for kind, training, epsilon in (("clean", "standard", 0), ("robust", "adversarial", RADIUS / 2)):
        bayes = ricl.robust_bayes(TRUTH, epsilon).error
        deviation = np.sqrt(bayes * (1 - bayes) / ROWS)
        assert fitted[f"{kind} Bayes error"] == pytest.approx(bayes, abs=3 * deviation / 0.75**0.5)
        for method in ("plug_in_bayes", "pretrained", "transformer"):
            assert runs[f"{kind}_error"][method, training] == pytest.approx(
                bayes, abs=3 * deviation / 0.25**0.5
            )


def test_each_record_alone_reproduces_its_rows_and_its_metrics(folder):
    source, runs = pd.read_csv(folder / "pets.csv", sep=";", decimal=","), ricl.load_records(folder / "runs")
    assert len(runs) == 7
    for run in runs.itertuples():
        rows = pd.read_csv(run.path.with_suffix(".csv"))
        labels, radii = ricl.load_model(run.path).predict(source[list("abcd")].to_numpy())
        assert rows.id.tolist() == rows.position.tolist() == (rows.row - 2).tolist() == list(range(ROWS))
        assert rows.prediction.str.lstrip("'").tolist() == labels.tolist()
        np.testing.assert_allclose(rows.certified_radius, radii * (labels == source.Kind), atol=1e-10)
        held_out = rows.certified_radius[rows.part == "held out"]
        assert [(held_out == 0).mean(), (held_out <= RADIUS).mean()] == [run.clean_error, run.robust_error]


def test_the_summary_has_logistic_regression_and_the_folder_gives_the_adversarial_model(folder):
    summary = (
        pd.read_csv(folder / "runs/your_data-summary.csv").set_index(["rule", "training"]).clean_accuracy
    )
    assert summary["logistic regression", "standard"] == pytest.approx(
        summary["plug-in", "standard"], abs=0.5
    )
    assert ricl.load_model(folder / "runs").radius == RADIUS


def test_labels_stay_text(folder):
    assert set(pd.read_csv(next(folder.glob("runs/*seed0*.csv"))).label) == {"'=1+1", "<b>dog</b>"}
    outputs = [
        output for cell in nbformat.read(folder / "out.ipynb", 4).cells for output in cell.get("outputs", [])
    ]
    rendered = str(
        [
            value
            for output in outputs
            for kind, value in output.get("data", {}).items()
            if kind not in ("text/plain", "text/x-table")  # neither is rendered as markup
        ]
    )
    assert "&lt;b&gt;dog" in rendered and "<b>dog" not in rendered
