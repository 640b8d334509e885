"""Saving any model with its score, and opening every record that has weights."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import torch

import ricl_core as ricl
from ricl_core import LinearTransformer
from ricl_core.images import Protocol, SoftmaxTransformer
from tests.support import ROOT, random_weights, rotated_mixture

MIXTURE = rotated_mixture(3)
TASKS = ricl.sample_tokens(MIXTURE, 2, 20, queries=10)
PROMPT = TASKS.x, TASKS.y, TASKS.queries
STORED = ROOT / "tests/fixtures/stored-667ff87"
ANSWERS = json.loads((STORED / "answers.txt").read_bytes())  # as that release gave them
LATER = ROOT / "tests/fixtures/stored-254d3ca"
LATER_ANSWERS = json.loads((LATER / "answers.txt").read_bytes())
ROWS = pd.DataFrame(map(json.loads, (STORED / "rows.jsonl").read_bytes().splitlines()))


class Looped(LinearTransformer):
    def matrices(self, dimension):
        return tuple(layer.expand(3, -1, -1) for layer in super().matrices(dimension))


def saved(model, folder, **settings):
    return ricl.save_model(model, ricl.evaluate(model, TASKS, 0.1), folder, **settings)


@pytest.mark.parametrize(
    "model",
    [
        LinearTransformer.from_coefficients(random_weights(3)),
        LinearTransformer.from_matrices(*np.random.default_rng(0).normal(0, 0.2, (2, 2, 4, 4))),
    ],
    ids=["four scalars", "unrestricted"],
)
@pytest.mark.filterwarnings("ignore:The model labels")  # the weights are random
def test_a_linear_model_comes_back_whole_with_its_score(model, tmp_path):
    score = ricl.evaluate(model, MIXTURE, 0.1, 20, 8, norm=np.inf)
    path = ricl.save_model(
        model, score, tmp_path / "new folder", "my idea", epsilon=0.1, rates=np.array([1, 2])
    )
    loaded = ricl.load_model(path)
    assert torch.equal(loaded.transformer(*PROMPT), model(*PROMPT))
    labels = loaded.prompt(TASKS.x[0], TASKS.y[0]).predict(TASKS.queries[0]).labels
    assert labels.tolist() == model(*PROMPT)[0].sign().tolist()

    (run,) = ricl.load_records(tmp_path).itertuples()
    assert (run.experiment, run.training, run.rates) == ("my idea", "adversarial", [1, 2])
    assert (run.norm, run.attack) == ("inf", "exact")
    sizes = run.test_epsilon, run.test_demonstrations, run.test_tasks, run.test_seed
    again = ricl.evaluate(loaded, ricl.GaussianMixture(**run.mixture), *sizes, norm=run.norm)
    assert (run.robust_error, run.standard_error) == (again.robust_error, again.standard_error)


@pytest.mark.slow
def test_a_subclass_never_comes_back_as_the_plain_model(tmp_path):
    model = Looped.from_coefficients(random_weights(1))
    path = saved(torch.compile(model, backend="eager"), tmp_path)
    with pytest.raises(ValueError, match=r"weights of a Looped.*into="):
        ricl.load_model(path)
    assert torch.equal(
        ricl.load_model(path, into=Looped.from_coefficients([[0] * 4]))(*PROMPT), model(*PROMPT)
    )
    other = Looped.from_coefficients(np.ones((2, 4)))
    with pytest.raises(ValueError, match="into must have the weights"):
        ricl.load_model(path, into=other)
    assert (other.coefficients == 1).all()
    assert ricl.load_records(tmp_path).training.tolist() == ["unknown"]


def test_the_softmax_model_comes_back_by_itself_and_its_file_is_checked(tmp_path):
    model = SoftmaxTransformer(Protocol(components=8, layers=2, heads=4, hidden=8), seed=5)
    path = saved(model, tmp_path)
    assert torch.equal(ricl.load_model(path)(*PROMPT), model(*PROMPT))
    (weights,) = tmp_path.glob("*.pt")
    weights.write_bytes(bytes(weights.stat().st_size))
    with pytest.raises(ValueError, match=f"{weights.name} is damaged"):
        ricl.load_model(path)
    weights.unlink()
    with pytest.raises(ValueError, match=f"{weights.name}; that file is missing"):
        ricl.load_model(path)


def test_a_model_that_you_pretrained_comes_back_ready_for_a_prompt(tmp_path):
    mine = ricl.pretrain(tasks=4, steps=2)
    score = ricl.evaluate(ricl.pretrained(mine), TASKS, 0.1)
    loaded = ricl.load_model(ricl.save_model(mine, score, tmp_path, depth=16))
    assert torch.equal(loaded(*PROMPT), ricl.pretrained(mine)(*PROMPT))
    assert not list(tmp_path.glob("*.pt"))


def test_no_model_replaces_another(tmp_path):
    paths = [
        saved(LinearTransformer.from_coefficients(random_weights(2, seed)), tmp_path) for seed in (0, 1, 0)
    ]
    assert paths[0] == paths[2] != paths[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"norm": 3}, "already uses"),
        ({"loss": torch.relu}, "settings must be"),
        ({"depth": 7}, "depth must be"),
    ],
)
def test_settings_that_would_spoil_a_record_are_refused(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        saved(LinearTransformer.from_coefficients(random_weights(2)), tmp_path, **settings)
    assert not list(tmp_path.iterdir())


def test_every_recorded_run_with_weights_opens():
    kinds = set()
    for path in sorted((ROOT / "results").rglob("*.json")):
        record = json.loads(path.read_bytes())
        for key in record.keys() & {"coefficients", "P", "Q"}:
            assert getattr(ricl.load_model(path).transformer, key).tolist() == record[key]
            kinds.add(key)
    assert kinds == {"coefficients", "P", "Q"}


@pytest.mark.parametrize("name", ["four_scalars", "unrestricted", "looped", "softmax"])
def test_weights_that_667ff87_saved_give_the_scores_that_they_gave_then(name):
    into = Looped.from_coefficients([[0] * 4]) if name == "looped" else None
    model = ricl.load_model(next(STORED.glob(f"{name}-*.json")), into)
    rows = torch.arange(42.0, dtype=torch.float64).sin().reshape(1, 14, 3)
    scores = getattr(model, "transformer", model)(rows[:, :8], rows.new_tensor([[1, -1] * 4]), rows[:, 8:])
    np.testing.assert_allclose(scores.detach(), ANSWERS[name], atol=1e-5 if name == "softmax" else 1e-12)


@pytest.mark.filterwarnings("ignore:No training row has")
@pytest.mark.parametrize("name", ["two_classes", "three_classes"])
@pytest.mark.parametrize(
    ("folder", "given"), [(STORED, ANSWERS), (LATER, LATER_ANSWERS)], ids=["667ff87", "254d3ca"]
)
def test_a_classifier_that_a_release_pickled_predicts_the_same(folder, given, name):
    model, answers = pickle.loads((folder / f"{name}.pickle").read_bytes()), given[name]
    rows = ROWS if name == "three_classes" else ROWS[["mass", "length"]].to_numpy()
    assert model.predict(rows).tolist() == answers["labels"]
    np.testing.assert_allclose(model.decision_function(rows), answers["scores"], rtol=1e-10)
    np.testing.assert_allclose(model.certified_radius(rows), answers["radii"], rtol=1e-10)
    if folder == LATER:  # the earlier release had no probabilities
        np.testing.assert_allclose(model.predict_proba(rows), answers["probabilities"], rtol=1e-10)


def test_stored_runs_of_your_data_predict_the_same():
    labels, radii = ricl.load_model(STORED).predict(ROWS)
    assert labels.tolist() == ANSWERS["your_data"]["labels"]
    np.testing.assert_allclose(radii, ANSWERS["your_data"]["radii"], rtol=1e-12)
    model = ricl.load_model(ROOT / "tests/fixtures/your_data-78ada96.json")
    labels, radii = model.predict([[4, 30, 1], [6, 41, 0.9], [5, 33, 1.2]])
    assert labels.tolist() == ["dog", "cat", "cat"]
    np.testing.assert_allclose(
        radii, [0.7393583739448082, 1.1962870968151176, 0.07278194763444655], rtol=1e-13
    )


@pytest.mark.filterwarnings("ignore:No training row has")
@pytest.mark.parametrize("name", ["predictor", "your_data-pretrained", "your_data-plug_in_bayes"])
def test_a_predictor_that_254d3ca_stored_predicts_the_same(name):
    if name == "predictor":
        model, rows = pickle.loads((LATER / "predictor.pickle").read_bytes()), ROWS.fillna({"mass": 5})
    else:
        model, rows = ricl.load_model(next(LATER.glob(f"{name}-*.json"))), ROWS
    labels, radii = model.predict(rows)
    assert labels.tolist() == LATER_ANSWERS[name]["labels"]
    np.testing.assert_allclose(radii, LATER_ANSWERS[name]["radii"], rtol=1e-10)


@pytest.mark.parametrize("name", ["pretrain", "mine"])  # by the notebook, and by save_model
def test_a_model_that_254d3ca_pretrained_reads_a_prompt_as_it_did(name):
    model = ricl.load_model(next(LATER.glob(f"{name}-*.json"))).transformer
    direction = model.directions([1, 0.5, 0.2], np.diag([2, 0.5, 0.1]), 0.3, 100)
    np.testing.assert_allclose(direction, LATER_ANSWERS["pretrain"], rtol=1e-9)


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "book/manual/your_model.md").read_text("utf-8"), re.S
    )
    monkeypatch.chdir(tmp_path)
    exec("".join(examples), names := {})
    assert names["exact"].attack == "exact" and names["exact"].robust_error < 0.25
    assert (names["score"].attack, names["again"].width.item()) == ("pgd", 0.5)
    assert ricl.robust_bayes(names["mixture"], 0.2).error < names["score"].robust_error < 0.25
