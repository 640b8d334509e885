"""A prompt in parts: its certificate survives the strongest replacements that we can make, and is tight."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch

import ricl_core as ricl
from ricl_core.linear import pgd
from ricl_core.linear.votes import moments_of_parts

MODEL = ricl.pretrained()


def task(seed, rows, d):
    random = np.random.default_rng(seed)
    y = np.where(np.arange(rows) < rows * random.uniform(0.3, 0.5), 1.0, -1.0)  # sorted, as files often are
    spreads = 10 ** random.uniform(-1, 1 + seed % 2, d)
    x, queries = (
        (random.normal(size=(len(signs), d)) + 1.5 * signs[:, None]) * spreads + 5
        for signs in (y, random.choice([-1, 1], 6))
    )
    return x, y, queries


def members(rows, parts):
    """Which rows each part holds, read from the centres of prompts whose rows are the axes."""
    centres = moments_of_parts(torch.eye(rows), torch.ones(rows), parts).centre
    return [np.flatnonzero(centre > 1e-9) for centre in centres.numpy()]


def part_scores(model, query):
    return ((query - model.centre) * model.direction).sum(axis=1) - model.threshold


def replacements(x, y, own, query, label, normal):
    """Rows and labels to put in one part, whose rows are ``own``, so that it votes against ``label``."""
    row, rarer = own[0], own[y[own] == -np.sign(y[own].sum() + 0.5)]
    for size in (1e2, 1e9, 1e90, 1e200):  # far rows, up to those that overflow
        yield row, query + size * label * normal, -label
        yield row, query - size * label * normal, label
    yield row, x[row], -y[row]
    yield row, query, -label
    for last in rarer[:1]:  # leaves one class, if it was the only such row
        yield last, x[last], -y[last]


def best_moves(model, query, label, radius):
    """The query moved by just under ``radius`` against each part, each pair of parts, and all of them."""
    normals = list(model.direction[model.direction.any(axis=1)])
    ways = np.array([*normals, *map(sum, combinations(normals, 2)), sum(normals, np.zeros(len(query)))])
    ways = np.vstack([ways, -ways])
    return query - label * 0.999999 * radius * ways / np.linalg.norm(ways, axis=1, keepdims=True).clip(1e-300)


@pytest.mark.filterwarnings("ignore:The model overflowed")
@pytest.mark.parametrize("priors", ["data", "equal"])
@pytest.mark.parametrize(
    ("seed", "rows", "d", "parts"),
    [(0, 61, 2, 5), (1, 23, 3, 7), (2, 40, 12, 5), (3, 150, 1, 3), (3, 15, 2, 7)],
)
def test_no_replacement_with_any_move_changes_a_certified_label(seed, rows, d, parts, priors):
    x, y, queries = task(seed, rows, d)
    settings, dealt = {"radius": 0.1, "parts": parts, "priors": priors}, members(rows, parts)
    clean, certified, turned = MODEL.prompt(x, y, **settings), 0, 0
    for query in queries:
        label = clean.predict(query).labels
        safest_first = np.argsort(-label * part_scores(clean, query))
        # Greedily, each further row goes where it most lowers the worst score within the clean radius.
        spoilt_x, spoilt_y = x, y
        for altered, part in enumerate(safest_first[: parts // 2], start=1):
            same_label, radius = clean.predict(query, altered)
            assert same_label == label
            tried = []
            for row, values, sign in replacements(x, y, dealt[part], query, label, clean.direction[part]):
                new_x, new_y = spoilt_x.copy(), spoilt_y.copy()
                new_x[row], new_y[row] = values, sign
                model = MODEL.prompt(new_x, new_y, **settings)
                if radius:
                    assert (model.predict(best_moves(model, query, label, radius)).labels == label).all()
                beyond = model.predict(best_moves(model, query, label, clean.predict(query).radii)).labels
                tried.append((label * part_scores(model, query)[part], (beyond != label).any(), new_x, new_y))
            _, _, spoilt_x, spoilt_y = min(tried, key=lambda attempt: attempt[0])
            certified, turned = certified + (radius > 0), turned + any(attempt[1] for attempt in tried)
    assert certified >= 3
    assert turned >= 3  # so the search does break the radius that allows for no bad row


@pytest.mark.parametrize(("rows", "parts", "altered"), [(60, 5, 0), (60, 5, 1), (60, 5, 2), (15, 7, 1)])
def test_on_a_line_the_radius_is_tight(rows, parts, altered):
    x, y, queries = task(4, rows, 1)
    clean, dealt = MODEL.prompt(x, y, radius=0.1, parts=parts, priors="equal"), members(rows, parts)
    assert clean.direction.all() == (rows == 60)  # in the short prompt, some part abstains
    queries = queries[clean.predict(queries, altered).radii > 0]
    assert len(queries) >= 3
    for query, label, radius in zip(queries, *clean.predict(queries, altered), strict=True):
        spoilt_x, spoilt_y = x.copy(), y.copy()
        leads = np.where(clean.direction[:, 0] != 0, label * part_scores(clean, query), -np.inf)
        for part in np.argsort(-leads)[:altered]:
            row = dealt[part][y[dealt[part]] == label][0]
            spoilt_x[row] = label * 1e6  # drags that class's mean, and the boundary, far past the query
        model = MODEL.prompt(spoilt_x, spoilt_y, radius=0.1, parts=parts, priors="equal")
        assert model.predict(query - label * 0.999 * radius).labels == label
        assert model.predict(query - label * 1.001 * radius).labels != label


@pytest.mark.parametrize("size", [0, 1e3, 1e50, 1.7e308])
def test_a_row_reaches_only_its_own_part(size):
    x, y, _ = task(1, 53, 3)
    clean, dealt = MODEL.prompt(x, y, radius=0.1, parts=5), members(53, 5)
    assert sorted(np.concatenate(dealt)) == list(range(53))
    for part, own in enumerate(dealt):
        for row in own[[0, -1]]:
            new_x, new_y = x.copy(), y.copy()
            new_x[row], new_y[row] = size, -y[row]
            model = MODEL.prompt(new_x, new_y, radius=0.1, parts=5)
            changed = np.abs(part_scores(model, x[0]) - part_scores(clean, x[0])) > 1e-10
            assert np.flatnonzero(changed).tolist() == [part]


def test_neither_sorted_nor_periodic_labels_gather_a_class_in_a_few_parts():
    dealt = members(500, 11)
    assert [np.sum(own < 22) for own in dealt] == [2] * 11
    assert max(np.mean(own % 11 == 0) for own in dealt) < 0.25


def test_a_part_allows_for_the_noise_in_its_own_rows():
    x, y, _ = task(1, 53, 3)
    model = MODEL.prompt(x, y, radius=0.1, parts=5, priors="equal")
    for part, own in enumerate(members(53, 5)):
        high, low = (x[own][y[own] == sign] for sign in (1, -1))
        m = (high.mean(0) - low.mean(0)) / 2
        variances = (len(high) * high.var(0) + len(low) * low.var(0)) / len(own)
        errors = variances * (1 / len(high) + 1 / len(low)) / 4
        shrunk = m**3 / (m**2 + errors)
        before, after = (
            np.sum(errors / (gap**2 + variances)) / np.sum(gap**2 / (gap**2 + variances))
            for gap in (m, shrunk)
        )
        centre = low.mean(0) + m + before * m * (len(high) - len(low)) / len(own)
        rows = x[own] + y[own, None] * (shrunk - m)
        alone = MODEL.prompt(rows, y[own], radius=0.1 * (1 + 6 * after))
        np.testing.assert_allclose(model.centre[part], centre)
        np.testing.assert_allclose(model.direction[part], alone.direction)


def test_long_parts_read_as_single_prompts_do():
    x, y, _ = task(0, 60_000, 3)
    voting, single = (MODEL.prompt(x, y, radius=0.3, parts=parts) for parts in (3, 1))
    assert (voting.direction @ single.direction > 0.999).all()


def test_the_radius_is_the_one_that_the_proof_names():
    x, y, queries = task(1, 53, 3)
    model = MODEL.prompt(x, y, radius=0.1, parts=5)
    scores = np.transpose([part_scores(model, query) for query in queries])
    np.testing.assert_allclose(model.scores(queries), np.median(scores, axis=0))
    labels, radii = model.predict(queries, altered=1)
    np.testing.assert_allclose(radii, np.sort(labels * scores, axis=0)[1].clip(0))


def test_with_equal_priors_short_parts_do_not_lose_the_smaller_class():
    random = np.random.default_rng(0)
    y, labels = np.where(np.arange(1100) < 100, 1, -1), np.resize([1, -1], 4000)
    x, queries = (0.15 * signs[:, None] + random.normal(size=(len(signs), 50)) for signs in (y, labels))
    is_right = MODEL.prompt(x, y, radius=0.5, priors="equal", parts=11).predict(queries).labels == labels
    assert is_right[labels > 0].mean() > 0.7 and is_right[labels < 0].mean() > 0.7


@pytest.mark.parametrize("priors", ["data", "equal"])
def test_a_loud_feature_that_says_nothing_does_not_move_the_boundaries(priors):
    random = np.random.default_rng(0)
    y, labels = np.where(np.arange(2200) < 220, 1, -1), np.resize([1, -1], 4000)
    x, queries = (
        signs[:, None] * [1.5, 0] + random.normal(size=(len(signs), 2)) * [1, 1e4] for signs in (y, labels)
    )
    voting, single = (MODEL.prompt(x, y, radius=0.1, priors=priors, parts=parts) for parts in (11, 1))
    assert np.mean(voting.predict(queries).labels == single.predict(queries).labels) > 0.97


def test_short_parts_certify_more_than_the_same_rows_would_as_plain_prompts():
    random = np.random.default_rng(0)
    mixing, mean = random.normal(size=(20, 20)) / 20**0.5, np.full(20, 0.25)
    y, labels = np.resize([1, -1], 330), np.resize([1, -1], 4000)
    x, queries = (signs[:, None] * mean + random.normal(size=(len(signs), 20)) for signs in (y, labels))
    x, queries, radius = x @ mixing, queries @ mixing, 0.2 * np.linalg.norm(mean @ mixing)
    answers, radii = MODEL.prompt(x, y, radius=radius, priors="equal", parts=11).predict(queries, altered=1)
    plain = [MODEL.prompt(x[own], y[own], radius=radius, priors="equal") for own in members(330, 11)]
    safe_votes = sum(labels * part.scores(queries) > radius for part in plain)
    assert np.mean((answers == labels) & (radii > radius)) > np.mean(safe_votes >= 7) + 0.01


@pytest.mark.parametrize("given", [{}, {"radius": 0.1, "parts": 3}, {"radius": 0.1, "parts": 7}])
def test_constant_and_loud_features_and_parts_of_one_class_leave_the_gradient_finite(given):
    x, y, queries = (torch.tensor(part) for part in task(1, 14, 3))
    x[:, 0] = 2
    assert not moments_of_parts(x, y, 7).sizes.all()
    scores = MODEL(x.requires_grad_(), y, queries, **given)
    (gradient,) = torch.autograd.grad(scores.sum(), x)
    assert gradient.isfinite().all() and gradient.any()


@pytest.mark.parametrize(
    ("given", "altered", "message"),
    [
        ({"parts": 3}, 0, "parts needs a radius"),
        ({"parts": 3, "radius": 0.1, "standardise": True}, 0, "parts needs a radius in your own units"),
        ({"parts": 4, "radius": 0.1}, 0, "must be odd.*Use 3 or 5"),
        ({"parts": 11, "radius": 0.1}, 0, "20 cannot fill 11. Use fewer parts"),
        ({"parts": 0, "radius": 0.1}, 0, "parts must be a whole number"),
        ({"parts": 3, "radius": -1}, 0, "radius must be a finite number"),
        ({"parts": 5, "radius": 0.1}, 3, "at most altered=2; got 3.*parts=7"),
        ({}, 1, "at most altered=0; got 1.*parts=3"),
        ({}, -1, "altered must be a whole number"),
    ],
)
def test_a_vote_that_could_not_keep_its_promise_is_refused_with_the_remedy(given, altered, message):
    x, y, queries = task(0, 20, 2)
    with pytest.raises(ValueError, match=message):
        MODEL.prompt(x, y, **given).predict(queries, altered)


def test_a_vote_stays_one_in_a_later_prompt_in_a_call_and_under_evaluate():
    (x, y, queries), other = task(0, 60, 2), task(2, 30, 2)
    earlier, expected = (MODEL.prompt(*rows, radius=0.1, parts=3) for rows in (other[:2], (x, y)))
    np.testing.assert_allclose(earlier.prompt(x, y).predict(queries, 1), expected.predict(queries, 1))
    np.testing.assert_allclose(earlier(x, y, queries), expected.scores(queries))
    labels = expected.predict(queries).labels
    assert (
        ricl.evaluate(earlier, (x, y, queries, labels), radius=0.1).attack == "pgd"
    )  # a median is not linear


def test_a_vote_takes_a_data_frame_and_any_two_labels():
    x, y, queries = task(0, 60, 2)
    model = MODEL.prompt(
        pd.DataFrame(x, columns=["a", "b"]), np.where(y > 0, "up", "down"), radius=0.1, parts=3
    )
    labels, radii = model.predict(pd.DataFrame(queries[:, ::-1], columns=["b", "a"]), altered=1)
    signs, expected = MODEL.prompt(x, y, radius=0.1, parts=3).predict(queries, altered=1)
    assert labels.tolist() == np.where(signs > 0, "up", "down").tolist()
    np.testing.assert_allclose(radii, expected)


@pytest.mark.parametrize("given", [{}, {"radius": 0.1}, {"radius": 0}, {"radius": 0.1, "parts": 3}])
def test_called_on_tokens_it_gives_the_scores_of_its_prompts_and_their_gradient(given):
    x, y, queries = (
        torch.tensor(np.array(part)) for part in zip(task(0, 31, 3), task(1, 31, 3), strict=True)
    )
    expected = [MODEL.prompt(x[t], y[t], **given).scores(queries[t]) for t in range(2)]
    np.testing.assert_allclose(MODEL(x, y, queries, **given), expected)
    np.testing.assert_allclose(MODEL(x[0], y[0], queries[0], **given), expected[0])
    scores = MODEL(x.requires_grad_(), y, queries, **given)
    np.testing.assert_allclose(scores.detach(), expected, rtol=1e-5)
    (gradient,) = torch.autograd.grad(scores.sum(), x)
    step = 1e-4 * torch.tensor(np.random.default_rng(0).normal(size=x.shape))
    ahead, behind = (MODEL(x.detach() + side * step, y, queries, **given).sum() for side in (1, -1))
    assert (gradient * step).sum().item() == pytest.approx((ahead - behind).item() / 2, rel=1e-2)


def test_pgd_on_one_demonstration_turns_a_single_prompt_and_not_the_vote():
    x, y, _ = (torch.tensor(part) for part in task(0, 61, 2))
    query = x[y > 0].mean(dim=0)[None]

    def attacked(parts):
        def score(row):
            return MODEL(torch.cat([row, x[1:]]), y, query, radius=0.1, parts=parts)

        return score(pgd(score, x[:1], 1, 300, 10, np.random.default_rng(0))).item()

    assert attacked(1) < 0 < attacked(5)
