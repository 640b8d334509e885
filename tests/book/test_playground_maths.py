"""The playground's mathematics, run in Chromium, against the package on the same inputs."""

import json

import numpy as np
import pytest
import torch
from scipy import stats

import ricl_core as ricl
from ricl_core.display.assets import link
from tests.support import PAPER, random_weights, relative_error

TOLERANCE = 1e-9
ACTIVE = ricl.GaussianMixture(PAPER.mean[:10], PAPER.variances[:10])
PLANE = ricl.GaussianMixture([1.3, -0.4], [0.6, 0.03])
LINE = ricl.GaussianMixture([0.7], [0.4])
CASES = [(LINE, 2, 5), (PLANE, 1, 1), (PLANE, 5, 30), (ACTIVE, 3, 4), (ACTIVE, 10, 200)]


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page() as page:
        for name in ("maths", "random", "sampling", "settings", "ridge", "run"):
            page.add_script_tag(content=f"Object.assign(window, {link(f'playground/model/{name}.js')})")
        yield page


def call(page, function, *arguments):
    lists = [value.tolist() if hasattr(value, "tolist") else value for value in arguments]
    return page.evaluate(f"values => ({function})(...values)", lists)


def plain(mixture):
    return {"mean": mixture.mean.tolist(), "variances": mixture.variances.tolist()}


def examples(x, y):
    return [{"x": row, "y": label} for row, label in zip(x.tolist(), y.tolist(), strict=True)]


@pytest.mark.parametrize(("mixture", "depth", "N"), CASES)
def test_scores_and_attacks_match_by_tokens_and_by_context(page, mixture, depth, N):
    weights, task = random_weights(depth), ricl.sample_tokens(mixture, tasks=1, demonstrations=N)
    x, y, query, label = task.x[0], task.y[0], task.queries[0], task.labels[0]
    model = ricl.LinearTransformer.from_coefficients(weights)

    layers = call(page, "runLayers", weights, examples(x, y), query[0])
    for count, layer in enumerate(layers, start=1):
        score = ricl.LinearTransformer.from_coefficients(weights[:count])(x, y, query).item()
        assert layer["after"][-1][-1] == pytest.approx(score, rel=TOLERANCE)
    assert len(layers) == depth

    theta = call(page, "direction", weights, call(page, "contextOf", examples(x, y)))
    assert relative_error(np.array(theta), model.direction(ricl.context_matrix(x, y))) < TOLERANCE
    moved = call(page, "attack", examples(query, label)[0], call(page, "unit", theta), mixture.radius(0.2))
    assert relative_error(np.array(moved), model.attack(x, y, query, label, 0.2)[0]) < TOLERANCE


@pytest.mark.parametrize("epsilon", [0, 0.2])
@pytest.mark.parametrize(("mixture", "depth", "N"), CASES)
def test_loss_and_gradient_match_autograd_on_attacked_tokens(page, mixture, depth, N, epsilon):
    """The queries stand for all of N(μ, Σ): one at each z standard deviations of the score, with its share."""
    weights, drawn = random_weights(depth), ricl.sample_tokens(mixture, tasks=3, demonstrations=N)
    model, contexts = ricl.LinearTransformer.from_coefficients(weights), ricl.context_matrix(drawn.x, drawn.y)
    theta, z = model.direction(contexts).detach().numpy(), np.linspace(-7, 7, 29)
    stride = mixture.variances * theta / np.sqrt(theta**2 @ mixture.variances)[:, None]
    queries = torch.tensor(mixture.mean + z[:, None] * stride[:, None])
    attacked = model.attack(drawn.x, drawn.y, queries, torch.ones(3, len(z)), epsilon)
    losses = -torch.nn.functional.logsigmoid(model(drawn.x, drawn.y, attacked))
    loss = losses.mean(0) @ torch.tensor(stats.norm.pdf(z) * (z[1] - z[0]))
    loss.backward()

    ours = call(page, "lossAndGradient", weights, contexts, plain(mixture), mixture.radius(epsilon))
    assert ours["loss"] == pytest.approx(loss.item(), rel=TOLERANCE)
    assert relative_error(np.array(ours["gradient"]), model.coefficients.grad) < TOLERANCE


@pytest.mark.parametrize("strength", [0, 0.4, 0.99])
@pytest.mark.parametrize("mixture", [LINE, PLANE, ACTIVE])
def test_bayes_rules_accuracies_and_least_losses_match(page, mixture, strength):
    epsilon = strength * mixture.max_epsilon
    radius, bayes = mixture.radius(epsilon), ricl.robust_bayes(mixture, epsilon).direction
    assert relative_error(np.array(call(page, "bayesDirection", plain(mixture), radius)), bayes) < TOLERANCE
    least = ricl.margin_risk(mixture, 2 * bayes, epsilon)
    assert call(page, "leastLoss", plain(mixture), radius) == pytest.approx(least, abs=TOLERANCE)
    for h in (bayes, -bayes, 1e200 * mixture.mean / mixture.variances, 0 * bayes):
        error = ricl.robust_error(mixture, h, epsilon)
        assert call(page, "accuracy", plain(mixture), h, radius) == pytest.approx(1 - error, abs=TOLERANCE)


def test_the_ridge_rule_and_the_expected_loss_match(page):
    G = ACTIVE.context
    theta = np.linalg.solve(G[:-1, :-1] + 0.3 * np.eye(10), G[:-1, -1])
    assert relative_error(np.array(call(page, "ridgeDirection", G, 0.3)), theta) < TOLERANCE
    loss = call(page, "expectedLoss", plain(ACTIVE), theta, ACTIVE.radius(0.2))["loss"]
    assert loss == pytest.approx(ricl.margin_risk(ACTIVE, theta, 0.2), abs=TOLERANCE)


def test_the_default_mixture_is_the_papers(page):
    settings = page.evaluate("PAPER")
    assert settings["mean"] == pytest.approx(ACTIVE.mean, rel=TOLERANCE)
    assert settings["variances"] == pytest.approx(ACTIVE.variances, rel=TOLERANCE)
    assert page.evaluate("radiusOf(PAPER)") == pytest.approx(PAPER.radius(0.08))
    assert page.evaluate("populationContext(PAPER)") == pytest.approx(ACTIVE.context, rel=TOLERANCE)


@pytest.mark.parametrize("N", [1, 2, 3, 40])
def test_sampled_contexts_have_the_law_of_real_demonstrations(page, N):
    mixture, count = ricl.GaussianMixture([1.0, -0.5, 0.2], [0.8, 0.3, 2.0]), 8000
    draw = """(mixture, N, length) => {
        const random = new Random(0, 'test');
        return JSON.stringify(Array.from({length}, () => drawContext(mixture, N, random)));
    }"""
    ours = np.array(json.loads(call(page, draw, plain(mixture), N, count)))
    a = np.random.default_rng(0).normal(mixture.mean, np.sqrt(mixture.variances), (count, N, 3))
    real = ricl.context_matrix(a, np.ones((count, N))).numpy()
    for power in (1, 2):
        ours_power, real_power = ((G - mixture.context) ** power for G in (ours, real))
        standard_error = np.sqrt((ours_power.var(axis=0) + real_power.var(axis=0)) / count)
        assert (np.abs(ours_power.mean(axis=0) - real_power.mean(axis=0)) <= 4.5 * standard_error).all()


def test_a_run_reports_what_the_package_computes_from_its_tasks(page):
    run = page.evaluate("""() => {
        const run = new Run({...PLANE, mean: [13, 4], variances: [60, 3], epsilon: 5, depth: 3});
        return {tasks: run.tasks, tests: run.tests, snapshot: run.at(60)};
    }""")
    mixture = ricl.GaussianMixture([13, 4], [60, 3])
    for name, epsilon in (("standard", 0), ("adversarial", 5)):
        shown = run["snapshot"][name]
        model = ricl.LinearTransformer.from_coefficients(shown["weights"])
        theta, tested = (
            model.direction(np.array(G, float)).detach().numpy() for G in (run["tasks"], run["tests"])
        )
        loss = np.mean([ricl.margin_risk(mixture, each, epsilon) for each in theta])
        assert shown["loss"] == pytest.approx(loss, rel=0.01)  # training's rectangles are wide
        assert 1 - shown["clean"] == pytest.approx(
            ricl.robust_error(mixture, tested, 0).mean(), abs=TOLERANCE
        )
        assert 1 - shown["robust"] == pytest.approx(
            ricl.robust_error(mixture, tested, 5).mean(), abs=TOLERANCE
        )
    # Features ten times the usual size still train.
    assert 1 - shown["robust"] < ricl.robust_bayes(mixture, 5).error + 0.01
