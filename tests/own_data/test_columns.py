import numpy as np
import pandas as pd
import pytest

from ricl_core.own_data import fit_mixture, read_table, switch_lengths
from ricl_core.own_data.encoder import encode, learn_encoder, sources

RANDOM = np.random.default_rng(0)
SPARSE = RANDOM.choice(10**6, 120, replace=False)


@pytest.fixture
def read(tmp_path):
    def read(frame, **options):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return read_table(tmp_path / "table.csv", **options)

    return read


def test_every_kind_of_column_is_taken_and_reported(read, pets):
    table = read(pets)
    assert table.columns == ["mass", "lipid", "indoor", "coat=(gap)", "coat=long", "coat=short", "coat=spiny"]
    assert table.features[5].tolist() == [
        *pets.loc[5, ["mass", "lipid", "indoor"]],
        *(pets.coat[5] == coat for coat in (None, "long", "short", "spiny")),
    ]
    assert table.features[2, 3:].tolist() == [1, 0, 0, 0] and len(table.features) == len(pets)
    said = {
        "name": "free text",
        "arrived": "dates",
        "customerid": "identifiers",
        "mass": "(11)",
        "lipid": "numbers",
    }
    for name, word in {**said, "indoor": "1 and 0", "coat": "'coat=spiny'"}.items():
        assert any(repr(name) in note and word in note for note in table.notes)
    lengths = switch_lengths(table.encoder, np.array([1, 1, 0.5, 1, 1 / 3, 1, 1 / 4]))
    assert lengths == pytest.approx({"indoor": 2, "coat": 5})


def test_every_format_and_spelling_of_a_gap_gives_the_same_features(read, pets, tmp_path):
    pets.to_excel(tmp_path / "pets.xlsx", index=False)
    pets.to_parquet(tmp_path / "pets.parquet")
    for gap in ("?", "NA", "n/a", " Null "):
        pets.to_csv(tmp_path / f"pets{len(gap)}.csv", index=False, na_rep=gap, sep=";", decimal=",")
    assert {read_table(path).fingerprint for path in list(tmp_path.glob("pets*"))} == {read(pets).fingerprint}


def test_gaps_and_categories_are_learnt_from_the_training_rows_alone(read, pets):
    training = fit_mixture(read(pets, split_seed=3), seed=3).training
    pets.loc[~training, ["mass", "coat"]] = 1000, "bald"
    with pytest.warns(UserWarning, match="bald"):
        table = read(pets, split_seed=3)
    assert set(table.features[pets.mass.isna(), 0]) == {pets.mass[training].median()}
    assert "coat=bald" not in table.columns
    with pytest.raises(ValueError, match="learnt from other training rows"):
        fit_mixture(table, seed=0)


def test_all_faults_are_reported_at_once(read, pets):
    pets = pets.astype({"mass": object, "lipid": object})
    pets.loc[3, "mass"], pets.loc[7, "mass"], pets.loc[9, "lipid"], pets.loc[20, "label"] = (
        "big",
        "5 kg",
        "low",
        "",
    )
    with pytest.raises(ValueError) as refusal:
        read(pets)
    for fault in (
        "Row 5, column 'mass'",
        "'big'",
        "Row 9",
        "'5 kg'",
        "Row 11, column 'lipid'",
        "Row 22, column 'label'",
    ):
        assert fault in str(refusal.value)


@pytest.mark.parametrize(
    ("cells", "features"),
    [
        (["0", "1", "2", "3+"], ["x=0", "x=1", "x=2", "x=3+"]),
        (["36 months", "60 months"], ["x=60 months"]),
        (["NA", "EU"], ["x=eu"]),
        (["AA", "Aa", "aa"], ["x=AA", "x=Aa", "x=aa"]),
        (["None", "brick", "stone"], ["x=brick", "x=none", "x=stone"]),
        (["1.5", "-", "2.5"], ["x"]),
        (["3 Jan 2024", "4 Feb 2024"], []),
        (["March 3, 2024", "Sept 4, 2024", "June 2024"], []),
        (["Market 1", "Junior 2", "Decile 3"], ["x=decile 3", "x=junior 2", "x=market 1"]),
        ([f"PC {i}" if i % 4 == 0 else str(1000 + i) for i in range(120)], []),
        ([""], []),
        ([f"{1 + i % 31}{'ABCDEF'[i % 6]}" for i in range(120)], []),
        ([f"{1 + i % 59}{'AB'[i % 2]}" for i in range(120)], []),
        ([f"{1000 + 7 * i} {'ABC'[i % 3]}{'XYZW'[i % 4]}" for i in range(120)], []),
        (
            [f"{row}{seat}" for row in range(1, 7) for seat in "AB"],
            [f"x={r}{s}" for r in range(1, 7) for s in "ab"],
        ),
        (["3 days", "7 days", "never"], ["x=3 days", "x=7 days", "x=never"]),
    ],
)
def test_what_a_column_is_taken_for(read, pets, cells, features):
    assert read(pets[["lipid", "label"]].assign(x=np.resize(cells, len(pets)))).columns[1:] == features


def test_spellings_that_are_merged_are_named(read, pets):
    with pytest.warns(UserWarning, match=r"In 'x', \['Male', 'male '\] were merged"):
        table = read(pets[["lipid", "label"]].assign(x=["Male", "male ", "FEMALE"] * 40))
    assert table.columns[1:] == ["x=male"] and table.features[:3, 1].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    "cells",
    [
        [f"${i}" for i in range(30)],
        [f"{i} {'kg' if i % 2 else 'g'}" for i in range(30)],
        [f"{i}F" for i in range(30)],
        [*map(str, range(30)), "3 days"],
        [*"12345" * 23, "good"],
        [*["unknown"] * 70, *map(str, range(50))],
    ],
)
def test_numbers_with_words_are_not_mistaken_for_categories(read, pets, cells):
    with pytest.raises(ValueError, match="column 'x': a finite number is needed"):
        read(pets.assign(x=np.resize(cells, len(pets))))


@pytest.mark.slow
def test_a_word_far_down_a_long_file_is_found(read):
    cells = np.full((300_000, 2), "1", object)  # pandas reads so many in several blocks
    cells[::2, 1], cells[-1, 0] = "0", "heavy"
    frame = pd.DataFrame(cells, columns=["mass", "label"])
    with pytest.raises(ValueError, match=r"^Row 300001, column 'mass'.*'heavy'.\nWrite"):
        read(frame)


@pytest.mark.parametrize(
    ("name", "cells", "is_feature"),
    [
        ("rownames", np.arange(120), False),
        ("X", np.arange(1, 121), False),
        ("no", RANDOM.permutation(240)[:120], False),  # half of a shuffled table
        ("case", np.r_[1001:1061, 2001:2061], False),
        ("case", np.where(np.arange(120) % 9, np.arange(120), np.nan), False),
        ("patient_id", np.arange(120) // 4, False),
        ("Patient-ID", SPARSE, False),
        ("id_customer", SPARSE, False),
        ("CUSTOMERID", SPARSE, False),
        ("lipid", SPARSE, True),
        ("amount_paid", SPARSE, True),
        ("ID", SPARSE / 7, True),
        ("index", SPARSE / 7, True),
        ("has_id", SPARSE % 2 == 0, True),
        ("id_type", SPARSE % 3, True),
        ("age", 18 + np.arange(120) % 70, True),
        ("dose", np.linspace(0, 1, 120), True),
    ],
)
def test_an_identifier_is_known_by_what_it_holds(read, pets, name, cells, is_feature):
    table = read(pets[["mass", "label"]].assign(**{name: cells}))
    assert table.columns == (["mass", name] if is_feature else ["mass"])
    assert ("id" in table.origin) != is_feature


def test_a_counter_keeps_its_zeros_as_an_identifier(read, pets):
    tags = [f"{i:04}" for i in range(len(pets))]
    assert read(pets[["mass", "label"]].assign(tag=tags)).origin["id"].tolist() == tags


@pytest.mark.parametrize("columns", [1, 2, 6])
def test_a_table_of_ranks_keeps_them(columns):
    ranks = pd.DataFrame(np.random.default_rng(0).normal(size=(40, columns))).rank()
    assert list(learn_encoder(ranks)[0]) == list(range(columns))


@pytest.mark.parametrize("cell", [list, np.array, lambda pair: {"first": pair[0]}])
@pytest.mark.parametrize("distinct", [2, 120])
def test_a_column_of_lists_is_left_out(pets, tmp_path, cell, distinct):
    frame = pets[["mass", "label"]].assign(tags=[cell([i % distinct, 1]) if i else None for i in range(120)])
    frame.to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    assert table.columns == ["mass"] and "'tags' was left out, since it holds lists." in table.notes


@pytest.mark.parametrize("step", [90, 86_400, -5000.5])
def test_durations_are_seconds_in_every_format(read, pets, tmp_path, step):
    lengths = step * np.where(np.arange(120) == 7, np.nan, np.arange(120) % 40)
    frame = pets[["label"]].assign(wait=pd.to_timedelta(lengths, unit="s"))
    frame.to_parquet(tmp_path / "table.parquet")
    table = read(frame)
    np.testing.assert_array_equal(np.delete(table.features, 7), np.delete(lengths, 7))
    assert table.features[7] == np.nanmedian(lengths[table.learnt_from])
    assert read_table(tmp_path / "table.parquet").fingerprint == table.fingerprint
    assert not switch_lengths(table.encoder, np.ones(1))
    with pytest.raises(ValueError, match="column 'wait': a duration is needed; got '5'"):
        encode({0: table.encoder[0]}, pd.DataFrame({"wait": [5]}))


def test_each_feature_leads_back_to_its_column_and_the_frame_is_untouched(pets):
    before = pets.copy()
    with pytest.warns(UserWarning, match="'name'.*'arrived'.*'customerid'"):
        encoder, _ = learn_encoder(pets)
    encode(encoder, pets)[:] = 0
    assert list(pets.columns[sources(encoder)]) == ["mass", "lipid", "indoor", *["coat"] * 4, "label"]
    pd.testing.assert_frame_equal(pets, before)


def test_columns_keep_their_order_across_blocks(monkeypatch):
    monkeypatch.setattr("ricl_core.own_data.columns._BLOCK", 20)
    x = np.random.default_rng(0).normal(size=(9, 8))
    x[2, 5] = np.nan
    frame = pd.DataFrame(x).astype({1: object, 4: object})
    features = encode(learn_encoder(frame)[0], frame)
    np.testing.assert_array_equal(features, np.nan_to_num(x, nan=np.nanmedian(x[:, 5])))
