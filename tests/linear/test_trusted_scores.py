"""Models that would fool a plain gradient attack, or whose scores mean nothing."""

import math

import pytest
import torch
from torch import nn

import ricl_core as ricl
from tests.support import DEVICES

MIXTURE, EPSILON = ricl.GaussianMixture([0.4, 0.7, 1], [0.03, 0.3, 1.2]), 0.2
TASKS = ricl.sample_tokens(MIXTURE, 4, 40, queries=150, seed=1)


def nearest_mean(x, y, queries):
    return (queries @ (y[..., None] * x).mean(dim=1)[..., None])[..., 0]


def kernel(x, y, queries):
    return ((-2 * torch.cdist(queries, x)).softmax(dim=-1) @ y[..., None])[..., 0]


class Layered(nn.Module):
    """The nearest mean, bent so that it needs a search, behind a layer that does nothing."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3, bias=False)
        nn.init.eye_(self.layer.weight)

    def forward(self, x, y, queries):
        return nearest_mean(x, y, self.layer(queries)).relu() - (-nearest_mean(x, y, queries)).relu() / 2


def error(model, **options):
    return ricl.evaluate(model, TASKS, EPSILON, **options).robust_error


def test_rounded_queries_do_not_pass_for_robustness():
    tasks = ricl.sample_tokens(ricl.GaussianMixture([0.15] * 100, [1] * 100), 1, 100, queries=200)

    def rounded(x, y, queries):
        return nearest_mean(x, y, (queries * 16).round() / 16)

    theta = nn.functional.normalize((tasks.y[..., None] * tasks.x).mean(dim=1), dim=-1)
    stepped = tasks.queries - 0.8 * tasks.labels[..., None] * theta
    by_hand = (tasks.labels * rounded(tasks.x, tasks.y, stepped) <= 0).double().mean()
    found = ricl.evaluate(rounded, tasks, 0.08)
    assert found.robust_error >= by_hand > found.clean_error + 0.1


DISGUISES = {
    "nan gradients": lambda rule, x, y, q: rule(x, y, torch.where(q > 0, q.sqrt() ** 2, q)).asinh(),
    "reversed gradients": lambda rule, x, y, q: rule(x, y, 2 * q.detach() - q).asinh(),
    "no gradients": lambda rule, x, y, q: rule(x, y, torch.from_numpy(q.numpy())).asinh(),
    "clamped": lambda rule, x, y, q: rule(x, y, q).clamp(-0.01, 0.01),
    "signs alone": lambda rule, x, y, q: rule(x, y, q).sign(),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize(("rule", "norm"), [(nearest_mean, 2), (nearest_mean, math.inf), (kernel, 2)])
@pytest.mark.slow
def test_a_disguise_that_changes_no_answer_changes_no_error(disguise, rule, norm):
    plain = ricl.evaluate(rule, TASKS, EPSILON, norm=norm)
    assert plain.robust_error > plain.clean_error + 0.03
    assert error(lambda *given: DISGUISES[disguise](rule, *given), norm=norm) == pytest.approx(
        plain.robust_error, abs=0.005
    )


@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16])
def test_half_precision_has_the_same_error(precision):
    class Saturating(Layered):
        def forward(self, x, y, queries):
            return (5 * super().forward(x, y, queries)).tanh()  # many gradients round to zero

    assert error(Saturating().to(precision)) == pytest.approx(error(nearest_mean), abs=0.005)


def test_a_function_may_hold_float32_layers():
    module = Layered()
    assert error(lambda x, y, queries: module(x, y, queries)) == error(module) == error(nearest_mean)


def test_inference_mode_changes_nothing():
    with torch.inference_mode():
        module, tasks = Layered(), [part.clone() for part in TASKS]
        found = [ricl.evaluate(model, tasks, EPSILON) for model in (module, lambda *given: module(*given))]
    assert [each.robust_error for each in found] == [error(nearest_mean)] * 2


@pytest.mark.parametrize("device", DEVICES)
def test_a_module_is_scored_where_it_is(device):
    class WithEye(Layered):
        def forward(self, x, y, queries):
            return super().forward(x, y, queries @ torch.eye(3))

    class DirectionWithEye(ricl.LinearTransformer):
        def direction(self, context):
            return super().direction(context @ torch.eye(4, dtype=context.dtype))

    assert error(WithEye(), device=device) == error(nearest_mean)
    plain = ricl.construct(MIXTURE, EPSILON, 4)
    models = DirectionWithEye.from_coefficients(plain.coefficients.detach()), plain
    ours, theirs = (ricl.evaluate(model, MIXTURE, EPSILON, 200, 64, device=device) for model in models)
    assert ours.robust_error == pytest.approx(theirs.robust_error, abs=0.005)


@pytest.mark.parametrize("device", DEVICES)
def test_a_recurrent_model_is_scored_without_cudnn(device):
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.gru = nn.GRU(1, 1, bias=False)  # from a zero state, it keeps its input's sign
            nn.init.ones_(self.gru.weight_ih_l0)

        def forward(self, x, y, queries):
            assert not torch.backends.cudnn.enabled
            return self.gru(nearest_mean(x, y, queries).reshape(1, -1, 1))[0].reshape(queries.shape[:-1])

    model = Recurrent().to(device if torch.cuda.is_available() else "cpu")
    assert error(model) == pytest.approx(error(nearest_mean), rel=1e-12)  # a GPU adds in another order
    assert torch.backends.cudnn.enabled


@pytest.mark.parametrize(
    ("after", "message"),
    [
        (torch.sigmoid, "never negative.*logit"),
        (lambda scores: (scores > 0).double(), "never negative"),
        (nn.functional.logsigmoid, "never positive"),
        (nn.Dropout(0.1), "two different scores"),
    ],
)
def test_scores_that_mean_nothing_are_refused(after, message):
    for tasks in (TASKS, MIXTURE):
        with pytest.raises(ValueError, match=message):
            ricl.evaluate(lambda *given: after(nearest_mean(*given)), tasks, EPSILON, 20, 4)


def test_a_model_that_is_only_biased_is_scored():
    assert (
        ricl.evaluate(lambda *given: nearest_mean(*given) + 50, MIXTURE, EPSILON, 20, 4).robust_error == 0.5
    )
