"""What several test modules share."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.stats import ortho_group

import ricl_core as ricl
from ricl_core.linear.runtime.devices import resolve_device

ROOT = Path(__file__).parents[1]
PAPER = ricl.GaussianMixture.paper()
HAS_GPU = resolve_device("auto").type == "cuda"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
needs_triton = pytest.mark.skipif(find_spec("triton") is None, reason="Triton is not installed")


def rotated_mixture(d, seed=0):
    """Full rank, with distinct eigenvalues and no axis aligned."""
    random = np.random.default_rng(seed)
    axes = ortho_group.rvs(d, random_state=random) if d > 1 else np.ones((1, 1))
    mean = random.normal(size=d)
    return ricl.GaussianMixture(1.5 * mean / np.linalg.norm(mean), axes * np.geomspace(0.05, 2, d) @ axes.T)


def random_weights(depth, seed=0):
    """Large enough that every power of G matters, and small enough not to overflow."""
    return np.random.default_rng(seed).normal(0, 0.6 / np.sqrt(depth), (depth, 4)) * [0.15, 1, 0.5, 1]


def relative_error(ours, reference):
    ours, reference = (torch.as_tensor(value).detach().cpu().double() for value in (ours, reference))
    return float((ours - reference).norm() / reference.norm())
