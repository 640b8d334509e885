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

    With K > 1, each centre and each m allow for the noise in the means of few rows.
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
    # Each run of K rows gives one to each part, so a table that is sorted by class is shared out evenly.
    places = np.random.default_rng(0).permuted(np.arange(N + -N % K).reshape(-1, K), axis=1).T
    # A part that is one row short is padded with a row of its own, so that no other part's row can reach it.
    dealt = torch.as_tensor(np.where(places < N, places, places[:, :1]))
    rows = x.index_select(-2, dealt.flatten().to(x.device)).unflatten(-2, dealt.shape)
    moments = Moments.of(rows, y[..., dealt], torch.as_tensor(places < N, device=x.device))

    noise, share = _noise(moments)
    # The smaller class has the noisier mean, so every query looks further from it than it is.
    # All parts share that bias, and no vote would average it away, so each takes it out.
    imbalance = moments.sizes.diff(dim=-1) / moments.rows[..., None]
    shift = imbalance * share[..., None] * moments.half_gap
    # An entry of m is shrunk as far as it could be noise, and so halved if it equals its standard error.
    squares = moments.half_gap.square()
    half_gap = moments.half_gap * (squares / (squares + noise).where(squares > 0, 1))
    return replace(moments, centre=moments.centre + shift, half_gap=half_gap)


def radius_of_parts(moments: Moments, radius: float) -> Tensor | float:
    """The attack that each of K parts should expect, (..., K). A single prompt expects ``radius`` itself.

    A certificate rests on the weaker parts, so it gains when they agree, and a stronger ridge makes them agree.
    The noisier a part's m, the longer its radius, up to seven times. Long parts tend to ``radius``.
    """
    if moments.half_gap.shape[-2] == 1:
        return radius
    _, share = _noise(moments)
    return radius * (1 + 6 * share)  # the 6 was chosen on real tables and synthetic tasks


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


def _noise(moments: Moments) -> tuple[Tensor, Tensor]:
    """The squared standard error of each entry of m, (..., d), and the share of ‖m‖² that they would explain, (...).

    In that share each feature counts in its own spread, or a loud one would pass the others' signal off as noise.
    """
    squares, variances = moments.half_gap.square(), moments.variances
    errors = variances * (1 / moments.sizes.clamp_min(1)).sum(dim=-1, keepdim=True) / 4
    spreads = (squares + variances).where(squares + variances > 0, 1)
    noise, total = ((each / spreads).sum(dim=-1) for each in (errors, squares))
    return errors, (noise / total.clamp_min(1e-30)).clamp_max(1)
