"""A row's answer depends on the fitted model and on that row, and on nothing else."""

import io

import numpy as np
import pandas as pd
import pytest

import ricl_core as ricl

ROWS = 90
CONTAINERS = {
    "frame": lambda frame: frame,
    "objects": lambda frame: frame.to_numpy(object),
    "lists": lambda frame: frame.to_numpy(object).tolist(),
    "records": lambda frame: pd.DataFrame(frame.to_dict("records")),  # its types follow the batch
}


def mixed_table(random):
    """Some columns of many kinds, which all tell the classes apart. Words and gaps are rare enough to miss a batch."""
    y = random.permutation(ROWS) % 3
    level = np.where(random.random(ROWS) < 0.3, random.integers(3, size=ROWS), y)
    pick = lambda *cells: pd.Series(np.array(cells, object)[level], dtype=object)  # noqa: E731
    columns = {
        "code": pick("01", "02", "XX"),
        "rooms": pick(1, 2.0, "3+"),
        "written": pick("1.5", "2", "-"),
        "flag": pick(True, False, None),
        "count": pick(4, 7, None),
        "wait": pick(pd.Timedelta(hours=5), pd.Timedelta(days=2), None),
        "area": pick(528, 508, np.nan).astype("category"),
    }
    chosen = ["code", *random.choice(list(columns)[1:], random.integers(4), replace=False).tolist()]
    frame = pd.DataFrame({"size": y + random.normal(size=ROWS)} | {name: columns[name] for name in chosen})
    return frame, y, level


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("seed", range(8))
def test_answers_do_not_change_with_the_order_or_company_of_rows(seed, container):
    random = np.random.default_rng(seed)
    frame, y, level = mixed_table(random)
    model = ricl.InContextClassifier().fit(container(frame), y)
    scores = model.decision_function(container(frame))
    order = random.permutation(ROWS)
    for batch in (order, order[:1], order[:5], *(np.flatnonzero(level == value) for value in range(3))):
        np.testing.assert_allclose(
            model.decision_function(container(frame.iloc[batch])), scores[batch], atol=1e-9
        )

    shuffled = ricl.InContextClassifier().fit(container(frame.iloc[order]), y[order])
    assert shuffled.features_ == model.features_
    np.testing.assert_array_equal(shuffled.predict(container(frame)), model.predict(container(frame)))
    np.testing.assert_allclose(
        shuffled.certified_radius(container(frame)), model.certified_radius(container(frame)), atol=1e-6
    )


def test_codes_that_pandas_read_as_numbers_keep_their_categories():
    frame, y, level = mixed_table(np.random.default_rng(0))
    frame = frame[["size", "code"]]
    model = ricl.InContextClassifier().fit(frame, y)
    reread = pd.read_csv(io.StringIO(frame[level < 2].to_csv(index=False)))
    assert reread.code.dtype.kind == "i"
    np.testing.assert_allclose(model.decision_function(reread), model.decision_function(frame)[level < 2])
    with pytest.warns(UserWarning, match="No training row has .'1'."):
        model.predict(frame.assign(code="1"))


@pytest.mark.parametrize("names", [[0, 1, 2], [2020, 2021, 2022]])
def test_columns_named_by_integers_are_matched_by_name(names):
    y = np.arange(ROWS) % 2
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(ROWS, 3)) + np.outer(y, [3, 0, -1]), columns=names
    )
    model = ricl.InContextClassifier().fit(frame, y)
    for scores in (model.decision_function, ricl.pretrained().prompt(frame, y).scores):
        np.testing.assert_allclose(scores(frame.iloc[:, ::-1]), scores(frame.to_numpy()))
        with pytest.raises(ValueError, match="lacks or repeats"):
            scores(frame.rename(columns={names[0]: 7}))


@pytest.mark.parametrize("form", [lambda x: x, lambda x: x.astype(int), lambda x: x.astype(object), list])
def test_a_masked_cell_is_a_gap(form):
    random = np.random.default_rng(0)
    y = np.arange(ROWS) % 2
    x = random.integers(9, size=(ROWS, 3)) + 4.0 * y[:, None]
    x[random.random(x.shape) < 0.1] = np.nan
    masked = form(np.ma.masked_equal(np.nan_to_num(x, nan=-999), -999))
    expected = ricl.InContextClassifier().fit(x, y).decision_function(x)
    np.testing.assert_allclose(ricl.InContextClassifier().fit(masked, y).decision_function(masked), expected)
