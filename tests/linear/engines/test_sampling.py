import numpy as np
import pytest
import torch
from scipy.stats import ks_2samp

import ricl_core as ricl
from ricl_core.linear.sampling import TaskSource
from tests.support import DEVICES, PAPER, random_weights, relative_error, rotated_mixture


def invariants(matrices, queries):
    """Statistics that a rotation leaves alone, and that depend on the joint law of mean, scatter and query."""
    theta = ricl.LinearTransformer.from_coefficients(random_weights(3)).direction(matrices).detach().cpu()
    matrices, queries = matrices.cpu(), queries.cpu()
    spectrum, mean = torch.linalg.eigvalsh(matrices), matrices[:, -1, :-1]
    return [
        spectrum[:, -1],
        spectrum.square().sum(-1),
        mean.norm(dim=-1),
        theta.norm(dim=-1),
        (theta * queries).sum(-1),
    ]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("N", [1, 2, 4, 5, 6, 30])
def test_contexts_have_the_law_of_real_rotated_tokens(N, device):
    mixture = rotated_mixture(5)
    task, source = ricl.sample_tokens(mixture, 8000, N), TaskSource(mixture.aligned, 8000, N, 0, "training")
    draw = source.draw(source.blocks, device)
    real = invariants(ricl.context_matrix(task.x, task.y), task.queries[:, 0] * task.labels)
    for ours, theirs in zip(invariants(draw.matrices(), draw.queries), real, strict=True):
        assert ks_2samp(ours, theirs).pvalue > 1e-4


def test_that_test_can_tell_one_demonstration_more():
    few, more = (ricl.sample_contexts(rotated_mixture(5), 8000, N, seed=N) for N in (4, 5))
    pairs = zip(invariants(few.matrices, few.queries), invariants(more.matrices, more.queries), strict=True)
    assert min(ks_2samp(*pair).pvalue for pair in pairs) < 1e-4


def test_public_contexts_are_in_the_mixtures_coordinates():
    mixture = rotated_mixture(4)
    contexts = ricl.sample_contexts(mixture, 4000, 50)
    assert contexts.matrices.mean(0).numpy() == pytest.approx(mixture.context, abs=0.03)
    assert np.cov(contexts.queries.T) == pytest.approx(mixture.covariance, abs=0.15)


def test_rotations_are_haar():
    U = ricl.sample_tokens(rotated_mixture(3), 6000, 1).rotations
    assert relative_error(U @ U.mT, torch.eye(3).expand_as(U)) < 1e-13
    assert U.mean(0).abs().max() < 0.03
    assert abs(U.det().mean()) < 0.05


def test_tasks_depend_on_seed_and_purpose_but_not_on_their_number():
    def first(tasks=10, seed=0, purpose="training"):
        return TaskSource(PAPER, tasks, 20, seed, purpose).draw([0]).matrices()[:10]

    assert torch.allclose(first(), first(tasks=500), rtol=1e-13, atol=0)
    assert not torch.allclose(first(), first(seed=1))
    assert not torch.allclose(first(), first(purpose="evaluation"))


@pytest.mark.parametrize("order", [6, 99])
def test_compression_is_exact_at_full_order_from_either_source(order):
    mixture, model = rotated_mixture(6), ricl.LinearTransformer.from_coefficients(random_weights(5))
    dense = ricl.sample_contexts(mixture, 70, 20)
    theta = model.direction(dense.matrices)
    for small in (dense.compress(order), ricl.sample_contexts(mixture, 70, 20, order=order)):
        reduced = model.direction(small.matrices)
        assert relative_error(small.lift(reduced), theta) < 1e-11
        assert relative_error((reduced * small.queries).sum(-1), (theta * dense.queries).sum(-1)) < 1e-11
