import io
import re
from datetime import timedelta
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ricl_core.own_data.reading import read_table
from ricl_core.own_data.table import MAX_BYTES

CLEAN = (
    "length,mass,label\n5.1,12,cat\n4.9,-0.25,dog\n4.75,1500,cat\n6.3,1e-3,dog\n5.8,2,cat\n7.125,0.5,dog\n"
)
NUMBERS = [[5.1, 12], [4.9, -0.25], [4.75, 1500], [6.3, 0.001], [5.8, 2], [7.125, 0.5]]
FRAME = pd.read_csv(io.StringIO(CLEAN))
EXCEL = "\ufeff" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "table.csv", **options)

    return read


SAVED = {
    "excel": EXCEL,
    "excel with commas in names": EXCEL.replace("length;mass", "length, cm;mass, g"),
    "excel with empty rows": EXCEL.replace("cat\r\n", "cat\r\n;;\r\n\r\n"),
    "excel with a title": EXCEL.replace("length", "Pets, by label;;\r\n;;\r\nlength"),
    "wrapped name": CLEAN.replace("mass", '"mass\n(g)"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "index": FRAME.to_csv(),
    "index twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "header case": CLEAN.replace("length,mass,label", "Length, MASS, Label "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "minus sign": CLEAN.replace("-0", "−0"),
    "savetxt": "# " + FRAME.assign(label=[1.0, 0.0] * 3).to_csv(index=False, float_format="%.18e"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "semicolons and points": CLEAN.replace(",", ";"),
    "a label named after a class": CLEAN.replace("cat", "label"),
    **{name: FRAME.assign(**{name: [8, 3, 5, 1, 9, 2]}).to_csv(index=False) for name in ("PetId", "PetID")},
    "numeric labels": CLEAN.replace("cat", "1").replace("dog", "0.0"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_however_it_was_saved_a_file_gives_the_same_numbers(read, text):
    table = read(text)
    assert table.features.tolist() == NUMBERS
    assert (table.signs * table.signs[0]).tolist() == [1, -1] * 3
    assert table.fingerprint == read(CLEAN).fingerprint


def test_the_fingerprint_follows_the_numbers_and_the_classes(read):
    texts = CLEAN, CLEAN.replace("5.1", "5.2"), CLEAN.replace("12,cat", "12,dog").replace("5,dog", "5,cat", 1)
    assert len({read(text).fingerprint for text in texts}) == 3


REFUSED = {
    "Row 4, column 'mass': a finite number is needed; got 'heavy'": CLEAN.replace("1500", "heavy"),
    "Row 4, column 'mass': a finite number is needed; got 'inf'": CLEAN.replace("1500", "inf"),
    "Row 4, column 'mass': a finite number is needed; got 'True'": CLEAN.replace("1500", "True"),
    "Row 2 has 2 cells": "label,a,b\ncat,1\n",
    "Row 2: a quoted cell": 'a,note,label\n1,"open,cat\n2,x,dog\n3,"again,cat\n',
    "1,000,000 characters a line": "1," * 10**6,
    "Row 4, column 'mass': a finite number is needed; got '1_5'": CLEAN.replace("1500", "1_5"),
    "Row 6, column 'length': a finite number is needed; got 'x'": "Title\n\n" + CLEAN.replace("4.75", "x"),
    "Row 2, column 'label': a label is needed": CLEAN.replace("12,cat", "12"),
    "Row 2, column 'label': 'cta' is a third class": CLEAN.replace("12,cat", "12,cta"),
    "Row 2 has 4 cells": CLEAN.replace("5.1", "5,1"),
    "Row 7: a quoted cell": CLEAN.replace("0.5,dog", '0.5,"dog') + "1,2,cat\n",
    "Row 4, column 'mass': a finite number is needed; got '1,500'": CLEAN.replace("1500", '"1,500"'),
    "Row 2, column 'a': a finite number is needed; got '1,500'": "a\tlabel\n1,500\tcat\n20\tdog\n",
    "Row 2, column 'a': a finite number is needed; got '1.500'": "a;label\n1.500;cat\n20;dog\n",
    "a column named 'label' is needed": CLEAN.replace("label", "species"),
    "the header has 2": CLEAN.replace("mass", "LABEL"),
    "at least 3 rows each are needed; got 'cat' × 6": CLEAN.replace("dog", "cat"),
    "remove any repeat of the header": CLEAN + CLEAN,
    "a size below 1e+60 is needed; got '1e+200'": CLEAN.replace("1500", "1e200"),
    "got no rows": "a,label\n",
    "CSV UTF-8": CLEAN.replace("cat", "café").encode("cp1252"),
    "got 1,025 features": "x," * 1025 + "label\n",
    "at least 64,001 rows": "x," * 1000 + "label\n" + "never parsed\n" * 70_000,
}


@pytest.mark.parametrize(("message", "text"), REFUSED.items(), ids=range(len(REFUSED)))
def test_a_refusal_names_its_cause(read, message, text):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(text)


def test_rows_lead_back_to_the_file_and_what_is_left_out_is_reported(read):
    frame = pd.concat([FRAME.head(1).assign(label="fox"), FRAME]).assign(
        Tag=[f"00{i}" for i in range(7)], note="ok"
    )
    text = "Pets\n" + frame.to_csv(index=False).replace("003,ok\n", "003,ok\n\n")
    table = read(text, classes=["DOG", "cat"], id_column="tag", ignore=["note"])
    assert table.features.tolist() == NUMBERS and table.classes == ("dog", "cat")
    assert {name: column.tolist() for name, column in table.origin.items()} == {
        "row": [4, 5, 6, 8, 9, 10],
        "position": [1, 2, 3, 4, 5, 6],
        "id": ["001", "002", "003", "004", "005", "006"],
    }
    assert all(part in " ".join(table.notes) for part in ("title", "'tag', 'note'", "'fox' × 1"))
    assert read(FRAME.assign(Patient_ID=range(6)).to_csv()).columns == ["length", "mass"]


@pytest.mark.parametrize(
    ("cat", "dog", "classes"),
    [
        ("-1", "+1", (-1, 1)),
        ("007", "7", ("007", "7")),
        ("NA", "None", ("NA", "None")),
        ("True", "False", (False, True)),
    ],
)
def test_labels_keep_their_meaning(read, cat, dog, classes):
    assert read(CLEAN.replace("cat", cat).replace("dog", dog)).classes == classes


def test_an_archive_is_read_and_checked_like_a_csv_file(tmp_path, read):
    path, x = tmp_path / "table.npz", np.array(NUMBERS)
    np.savez(path, X=x, y=[0.0, 1.0] * 3)
    assert read_table(path, classes=["0", "1"]).fingerprint == read(CLEAN).fingerprint
    for message, arrays in {
        "Row 2, column '1': a finite number is needed; got 'inf'": {
            "X": np.where(x > 99, np.inf, x),
            "y": [0, 1] * 3,
        },
        "Row 5, column 'label': a label is needed": {"X": x, "y": [0, 1, 0, 1, 0, np.nan]},
        "array of numbers or str": {"X": x, "y": FRAME.label.to_numpy(object)},
        "labels (n,) are needed": {"X": x.T, "y": [0, 1] * 3},
        "An array named features": {"inputs": x, "y": [0, 1] * 3},
    }.items():
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match=re.escape(message)):
            read_table(path)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("y.npy", "")
        archive.infolist()[0].file_size = MAX_BYTES + 1
    for name in ("huge.csv", "huge.npz"):
        with pytest.raises(ValueError, match="size limit"):
            read_table(tmp_path / name)


def test_both_encodings_of_an_accent_are_one_name(tmp_path):
    labels = ["caf\u00e9", "cafe\u0301", "caf\u00e9", "tea", "tea", "tea"]
    path = tmp_path / "drinks.csv"
    path.write_text(
        "x,cate\u0301gorie\n" + "".join(f"{i},{name}\n" for i, name in enumerate(labels)), "utf-8"
    )
    table = read_table(path, "cat\u00e9gorie", ["tea", "cafe\u0301"])
    assert table.classes == ("tea", "caf\u00e9")
    assert table.signs.tolist() == [1, 1, 1, -1, -1, -1]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_once_it_is_named(read, encoding):
    saved = CLEAN.replace("cat", "café").encode(encoding)
    with pytest.raises(ValueError, match="Set encoding"):
        read(saved)
    table = read(saved, encoding=encoding)
    assert table.features.tolist() == NUMBERS and table.classes == ("café", "dog")
    with pytest.raises(ValueError, match="encoding must be"):
        read(saved, encoding="windows")


def test_a_workbook_and_a_parquet_file_give_the_same_table(tmp_path, read):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as workbook:
        pd.DataFrame({"about": ["pets"]}).to_excel(workbook, sheet_name="notes")
        FRAME.to_excel(workbook, sheet_name="pets", startrow=2, startcol=1)
    FRAME.set_index(pd.Index(list("uvwxyz"))).astype({"label": "category"}).to_parquet(
        tmp_path / "table.parquet"
    )
    sheet, parquet = read_table(tmp_path / "table.xlsx"), read_table(tmp_path / "table.parquet")
    assert sheet.fingerprint == parquet.fingerprint == read(CLEAN).fingerprint
    assert sheet.origin["row"].tolist() == [4, 5, 6, 7, 8, 9] and "only 'pets' was read" in sheet.notes[0]
    assert parquet.origin["id"].tolist() == list("uvwxyz")


def test_the_sheet_is_the_visible_one_with_the_table_or_the_named_one(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "table.xlsx") as workbook:
        FRAME.assign(mass=0).to_excel(workbook, sheet_name="Old", index=False)
        pd.DataFrame({"column": FRAME.columns, "meaning": list("abc")}).to_excel(workbook, sheet_name="Key")
        FRAME.to_excel(workbook, sheet_name="Pets", index=False)
        workbook.book.active, workbook.book["Old"].sheet_state = 1, "hidden"
    assert read_table(path).features.tolist() == NUMBERS
    assert not read_table(path, sheet="old").features[:, 1].any()
    with pytest.raises(ValueError, match=r"sheet must be one of \['Old', 'Key', 'Pets'\]"):
        read_table(path, sheet="Cats")
    book = openpyxl.load_workbook(path)
    book["Pets"]["B4"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(ValueError, match=r"Row 4, column 'mass'.*#DIV/0!"):
        read_table(path)


def test_an_unnamed_index_that_gives_the_label_away_is_no_feature(tmp_path):
    pd.concat({0: FRAME[::2], 1: FRAME[1::2]}).to_parquet(tmp_path / "stacked.parquet")
    assert read_table(tmp_path / "stacked.parquet").features.tolist() == NUMBERS[::2] + NUMBERS[1::2]


@pytest.mark.parametrize("suffix", [".gz", ".bz2"])
def test_a_compressed_file_is_read(tmp_path, suffix):
    FRAME.to_csv(path := tmp_path / f"table.csv{suffix}", index=False)
    assert read_table(path).features.tolist() == NUMBERS


def test_a_format_that_is_not_read_is_named(tmp_path):
    (tmp_path / "table.arff").write_text("@relation pets\n@data\n" + CLEAN, encoding="utf-8")
    FRAME.to_excel(tmp_path / "plain.xlsx")
    with ZipFile(tmp_path / "plain.xlsx") as plain, ZipFile(tmp_path / "strict.xlsx", "w") as strict:
        for name in plain.namelist():
            usual = b"schemas.openxmlformats.org/officeDocument/2006/relationships"
            strict.writestr(
                name, plain.read(name).replace(usual, b"purl.oclc.org/ooxml/officeDocument/relationships")
            )
    with pytest.raises(ValueError, match=r"ARFF files are not read.*as CSV"):
        read_table(tmp_path / "table.arff")
    with pytest.raises(ValueError, match="Strict Open XML"), pytest.warns(UserWarning):
        read_table(tmp_path / "strict.xlsx")


@pytest.mark.parametrize(
    ("row", "label"), [("{i}.5,2{i},{name}", "cat"), ("{i}.5,2{i},{name}", "dog"), ("red,tall,{name}", "cat")]
)
def test_a_file_without_a_header_loses_no_row(read, row, label):
    text = "".join(row.format(i=i, name=("cat", "dog")[i % 2]) + "\n" for i in range(8))
    for header in (True, False):
        with pytest.raises(ValueError, match="header"):
            read(text, label=label, header=header)
    assert read(text, label=3, header=False).origin["row"].tolist() == list(range(1, 9))


@pytest.mark.parametrize(
    ("mark", "big"),
    [(".", "1.234.500,5"), (",", "1,234,500.5"), (" ", "1\u202f234\u202f500,5"), ("'", "1'234'500.5")],
)
def test_digits_are_grouped_only_by_the_named_mark(read, mark, big):
    text = f"grams;label\n1{mark}440;cat\n{big};cat\n765;cat\n" + "20;dog\n" * 3
    assert read(text, thousands=mark).features[:3, 0].tolist() == [1440, 1234500.5, 765]
    with pytest.raises(ValueError, match=r"(?s)'grams'.*thousands"):
        read(text)
    with pytest.raises(ValueError, match="Row 4, column 'grams'"):
        read(text.replace("765", f"7{mark}65"), thousands=mark)


@pytest.mark.parametrize("suffix", [".npz", ".xlsx", ".parquet", ".gz"])
def test_a_damaged_file_is_called_so(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    np.savez_compressed(tmp_path / "table.npz", X=np.arange(600.0).reshape(-1, 2), y=[0, 1] * 150)
    FRAME.to_excel(tmp_path / "table.xlsx")
    FRAME.to_parquet(tmp_path / "table.parquet")
    FRAME.sample(600, replace=True, random_state=0).to_csv(tmp_path / "table.gz")
    whole = path.read_bytes()
    half = len(whole) // 2
    for damaged in (whole[:5], whole[:half], whole[:80] + bytes(half) + whole[80 + half :]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged"):
            read_table(path)


@pytest.mark.parametrize("marks", [{}, {"sep": ";", "decimal": ","}])
def test_a_number_keeps_every_digit(read, tmp_path, marks):
    assert read(CLEAN.replace("1500", "0.000000000000000125730")).features[2, 1] == 1.2573e-16
    x = np.random.default_rng(0).normal(size=(200, 3)) * [1, 1e-3, 1e9]
    frame = pd.DataFrame(x, columns=list("abc")).assign(label=[0, 1] * 100)
    frame.to_parquet(tmp_path / "table.parquet")
    table = read(frame.to_csv(index=False, **marks))
    assert table.features.tolist() == x.tolist()
    assert table.fingerprint == read_table(tmp_path / "table.parquet").fingerprint


def test_a_file_read_in_chunks_gives_the_same_table(read, monkeypatch):
    monkeypatch.setattr("ricl_core.own_data.csv_files._CHUNK", 3)
    table = read(SAVED["excel with empty rows"])
    assert table.features.tolist() == NUMBERS and table.origin["row"].tolist() == [2, 5, 6, 9, 10, 13]


@pytest.fixture
def read_sheet(tmp_path):
    def read_sheet(cells=(), merged=(), rows=None, xml=(b"", b""), **options):
        """FRAME in a workbook, with some cells changed or merged, and a replacement in its XML."""
        book = openpyxl.Workbook()
        for row in rows or [list(FRAME), *FRAME.to_numpy().tolist()]:
            book.active.append(row)
        for cell in cells:
            book.active[cell] = cells[cell]
        for area in merged:
            book.active.merge_cells(area)
        book.save(saved := io.BytesIO())
        with ZipFile(saved) as plain, ZipFile(tmp_path / "table.xlsx", "w") as edited:
            for name in plain.namelist():
                edited.writestr(name, re.sub(*xml, plain.read(name)))
        return read_table(tmp_path / "table.xlsx", **options)

    return read_sheet


def test_a_merged_cell_fills_its_range(read_sheet):
    table = read_sheet({"C5": "dog"}, merged=["B2:B4", "A7:B7", "C2:C4", "C5:C7"])
    assert table.features.T.tolist() == [[5.1, 4.9, 4.75, 6.3, 5.8, 7.125], [12, 12, 12, 0.001, 2, 7.125]]
    assert table.labels.tolist() == ["cat"] * 3 + ["dog"] * 3


def test_cells_that_are_merged_for_looks_change_nothing(read_sheet):
    rows = [["Pets"], *([a, None, b, c] for a, b, c in [list(FRAME), *FRAME.to_numpy().tolist()])]
    merged = ["A1:E1", *(f"{left}{row}:{right}{row}" for left, right in ("AB", "DE") for row in range(2, 9))]
    assert read_sheet(rows=rows, merged=[*merged, "H20:J22"]).features.tolist() == NUMBERS


@pytest.mark.parametrize("value", [b"<v/>", b"", b"<v>0</v>"], ids=["openpyxl", "no element", "XlsxWriter"])
def test_a_formula_with_no_stored_value_is_refused_where_it_is_used(read_sheet, value):
    options = {"cells": {"B4": "=A4*2"}, "xml": (rb"<v ?/>|<v></v>", value)}
    with pytest.raises(ValueError, match=r"(?s)Row 4, column 'mass': a stored value is needed.*recalculate"):
        read_sheet(**options)
    assert read_sheet(**options, ignore=["mass"]).columns == ["length"]


def test_a_formulas_stored_value_is_read(read_sheet):
    stored = (rb"<f>(\d+)</f>(<v ?/>|<v></v>)", rb"<f>\1</f><v>\1</v>")
    assert read_sheet({"B4": "=7", "B5": "=0"}, xml=stored).features[2:4, 1].tolist() == [7, 0]
    empty_text = (rb'(<c r="B4")[^>]*>', rb'\1 t="str">')
    assert "Missing cells (1)" in read_sheet({"B4": '=""'}, xml=empty_text).notes[-1]


def test_a_workbooks_durations_are_seconds(read_sheet):
    table = read_sheet({f"B{2 + i}": timedelta(hours=7 * i, seconds=30) for i in range(6)})
    assert table.features[:, 1].tolist() == [7 * 3600 * i + 30 for i in range(6)]
