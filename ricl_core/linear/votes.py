"""Partition aggregation (Levine and Feizi, ICLR 2021): the parts of a prompt vote, so a bad row spoils one vote."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..theory.checks import whole_number
from .moments import Moments
from .rules import LinearRule


def moments_of_parts(x: Tensor, y: Tensor, parts: int) -> Moments:
    """Deal rows (..., N, d) into K parts, by a shuffle that depends on N alone. The moments are (..., K, d).

    With K > 1, each centre is moved along m to allow for the noise in the means of few rows.
    """
    N, K = x.shape[-2], whole_number("parts", parts)
    if K == 1:
        return Moments.of(x[..., None, :, :], y[..., None, :])
    if K % 2 == 0:
        raise ValueError(f"parts must be odd, so that the vote cannot tie; got {K}. Use {K - 1} or {K + 1}.")
    if 2 * K > N:
        raise ValueError(
            f"Each part needs two rows, so {N:,} cannot fill {K:,}. Use fewer parts or more rows."
        )
    places = np.arange(K)[:, None] + np.arange(0, N, K)
    # A part that is one row short is padded with a row of its own, so that no other part's row can reach it.
    dealt = torch.as_tensor(np.random.default_rng(0).permutation(N)[np.where(places < N, places, places - K)])
    rows = x.index_select(-2, dealt.flatten().to(x.device)).unflatten(-2, dealt.shape)
    moments = Moments.of(rows, y[..., dealt], torch.as_tensor(places < N, device=x.device))

    # The mean of n rows is off by a squared distance of tr Σ / n, so every query looks further from the smaller
    # class than it is. All parts share that bias, and no vote would average it away, so each takes it out.
    excess = moments.variances.sum(dim=-1, keepdim=True) * (1 / moments.sizes.clamp_min(1)).diff(dim=-1)
    squared_gap = 4 * moments.half_gap.square().sum(dim=-1, keepdim=True)
    share_of_m = (excess / squared_gap.where(squared_gap > 0, 1)).clamp(-1, 1)
    return replace(moments, centre=moments.centre - share_of_m * moments.half_gap)


def vote(rules: LinearRule, points: Tensor, altered: int = 0) -> tuple[Tensor, Tensor]:
    """The median score of K rules (..., K, d) at points (..., M, d), and its radius if ``altered`` rules change.

    Both are (..., M). The median has the majority's sign, or in a tie the negative one. A rule with no direction
    abstains. No move shorter than the radius changes the sign.
    """
    if 2 * whole_number("altered", altered, least=0) >= (K := rules.normal.shape[-2]):
        raise ValueError(
            f"A vote of {K} part(s) bears at most altered={K // 2}; got {altered}. Prompt with a radius and "
            f"parts={2 * altered + 1} or more."
        )
    is_voting = rules.normal.any(dim=-1, keepdim=True)
    scores = rules.scores(points[..., None, :, :]).where(is_voting, torch.nan)
    median = scores.nanmedian(dim=-2, keepdim=True).values.nan_to_num()
    towards_answer = scores.where(median > 0, -scores).nan_to_num().sort(dim=-2, descending=True).values
    # The answer stands while this many votes do, and the adversary takes the safest ones first.
    needed = (is_voting.sum(dim=-2, keepdim=True) + 1 + (median > 0)) // 2
    radii = towards_answer.gather(-2, needed.clamp_min(1) + int(altered) - 1).clamp_min(0)
    return median[..., 0, :], radii[..., 0, :]
