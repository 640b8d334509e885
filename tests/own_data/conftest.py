import numpy as np
import pandas as pd
import pytest

from ricl_core.own_data.table import Table


@pytest.fixture(scope="session")
def as_table():
    def as_table(x, labels):
        columns = [f"x{i}" for i in range(x.shape[1])]
        return Table(x, labels, columns, {"row": np.arange(len(x))}, [], tuple(np.unique(labels).tolist()))

    return as_table


@pytest.fixture(scope="session")
def draw():
    def draw(mixture, n, share=0.5):
        """Rows of the mixture about a centre of 100, with ``share`` of them positive."""
        random = np.random.default_rng(0)
        y = np.where(random.random(n) < share, 1, -1)
        noise = random.normal(size=(n, mixture.dimension)) * np.sqrt(mixture.variances) @ mixture.axes.T
        return 100 + y[:, None] * mixture.mean + noise, y

    return draw


@pytest.fixture
def pets():
    """A table with every kind of column, and gaps in three of them."""
    random, n = np.random.default_rng(0), 120
    is_cat = random.random(n) < 0.5
    frame = pd.DataFrame(
        {
            "name": [f"Pet no. {i}, rescued" for i in range(n)],
            "arrived": pd.date_range("2024-01-01", periods=4).repeat(n // 4),
            "customerid": random.permutation(n),
            "mass": (3 + 2 * is_cat + random.normal(size=n)).round(2),
            "lipid": random.normal(size=n).round(2),
            "indoor": pd.array(random.random(n) < 0.3 + 0.4 * is_cat),
            "coat": random.choice(["long", "short", "spiny"], n, p=[0.2, 0.6, 0.2]),
            "label": np.where(is_cat, "cat", "dog"),
        }
    )
    for start, column in enumerate(["mass", "indoor", "coat"]):
        frame.loc[start::11, column] = None
    return frame
