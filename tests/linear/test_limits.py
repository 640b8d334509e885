"""What cannot run is refused at once, and what is merely extreme works."""

import numpy as np
import pytest

import ricl_core as ricl
from ricl_core.linear.runtime import memory
from tests.support import PAPER, rotated_mixture

MODEL = ricl.LinearTransformer.from_coefficients(np.ones((1, 4)))
WIDE = ricl.GaussianMixture.from_spectrum(dimension=200_000)  # one dense matrix of it would take 320 GB


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ricl.train(PAPER, depth=1e4), "depth is past its limit of 1,000"),
        (lambda: ricl.construct(PAPER, 0.08, depth=1e12), "depth is past its limit of 1,000"),
        (lambda: ricl.evaluate(MODEL, PAPER, tasks=1e12), "tasks is past its limit of 100,000,000"),
        (lambda: ricl.train(WIDE), r"the limit on cpu is .*dimension=200,000"),
        (lambda: ricl.construct(WIDE, 0.08, 3), r"the limit on cpu is .*dimension=200,000"),
        (lambda: ricl.evaluate(MODEL, WIDE), r"the limit on cpu is .*dimension=200,000"),
        (
            lambda: ricl.evaluate(lambda x, y, q: q[..., 0], PAPER, demonstrations=10**12),
            "demonstrations=1,000,000,000,000",
        ),
        (lambda: ricl.sample_contexts(PAPER, 1e9, 10), "GB of memory, and the limit"),
        (lambda: ricl.sample_contexts(PAPER, 1e9, 10, order=11), "GB of memory, and the limit"),
    ],
)
def test_the_impossible_is_refused_by_its_limit(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        ricl.train,
        ricl.standard_bayes,
        ricl.theory.active_spectrum,
        MODEL.response,
        lambda mixture: ricl.construct(mixture, 0.1, 2),
        lambda mixture: ricl.evaluate(MODEL, mixture),
        lambda mixture: ricl.sample_contexts(mixture, 2, 2),
        lambda mixture: ricl.sample_tokens(mixture, 2, 2),
        lambda mixture: ricl.robust_error(mixture, [1, 1], 0.1),
        lambda mixture: ricl.margin_risk(mixture, [1, 1], 0.1),
        lambda mixture: ricl.theory.best_in_krylov(mixture, 0.1, 1),
        lambda mixture: ricl.theory.effective_krylov_dimension(mixture, 0.1),
        lambda mixture: ricl.theory.interpolating_coefficients(mixture, 0.1, 2),
        lambda mixture: ricl.theory.population_direction(np.ones((1, 4)), mixture),
    ],
)
def test_a_list_is_no_mixture(call):
    with pytest.raises(ValueError, match="GaussianMixture"):
        call([[2, 0.1], [1, 4]])


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": "100000000"}),
        ("0::/job/step", {"job/memory.max": "100000000", "job/step/memory.max": "max"}),
        ("5:cpu:/x\n4:memory:/docker/unmounted", {"memory/memory.limit_in_bytes": "100000000"}),
    ],
)
def test_a_containers_memory_limit_counts(tmp_path, monkeypatch, membership, limits):
    for name, text in {**limits, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n", encoding="utf-8")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    with pytest.raises(ValueError, match=r"the limit on cpu is 0\.1 GB"):
        ricl.train(PAPER, tasks=10**6, device="cpu")


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
@pytest.mark.parametrize("epsilon", [1e-200, 1e-320])
def test_a_tiny_epsilon_is_as_good_as_none(epsilon):
    mixture = rotated_mixture(3)
    standard, tiny = ricl.standard_bayes(mixture), ricl.robust_bayes(mixture, epsilon)
    assert tiny.error == standard.error
    assert tiny.tau * np.linalg.norm(tiny.direction) / mixture.radius(epsilon) == pytest.approx(1, rel=0.01)
    for make in (ricl.construct, lambda *given: ricl.train(*given, tasks=64, steps=20).model):
        ours, theirs = (
            ricl.evaluate(make(mixture, value, 2), mixture, value, tasks=64) for value in (epsilon, 0)
        )
        assert ours.robust_error == pytest.approx(theirs.clean_error)
