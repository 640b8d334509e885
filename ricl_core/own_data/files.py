"""The cells of a text file, an Excel workbook, a Parquet file, a NumPy archive or a bundled data set."""

import codecs
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from fileinput import hook_compressed
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

import numpy as np
import pandas as pd

from ..extras import require
from .cells import faults_in, fold
from .csv_files import Reading, read_csv
from .table import MAX_BYTES, check_size

BUNDLED = ("breast_cancer", "digits", "iris", "wine")
_PARQUET, _EXCEL = (".parquet", ".pq"), (".xlsx", ".xlsm")
_UNCALCULATED = "=FORMULA"
_UNREAD = (".arff", ".json", ".ods", ".xls", ".xlsb", ".xz", ".zip")


def read_file(data: str | Path, reading: Reading, encoding: str, sheet: str | None) -> pd.DataFrame:
    """The format follows the suffix. The index numbers the rows, from 0 in a format with no header row."""
    path = Path(data).expanduser()
    suffix = path.suffix.lower()
    is_bundled = str(data) in BUNDLED
    if not reading.header and (is_bundled or suffix in (".npz", *_PARQUET)):
        raise ValueError(f"header can be False only for a text or .xlsx file; got {data}.")
    if sheet is not None and suffix not in _EXCEL:
        raise ValueError(f"sheet needs an .xlsx file; got {data}.")
    if is_bundled:
        bunch = getattr(require("sklearn.datasets", "data"), f"load_{data}")(as_frame=True)
        return bunch.data.assign(**{reading.label: bunch.target_names[bunch.target]})
    if not path.is_file():
        raise ValueError(f"data must be a file, or one of {BUNDLED}; there is no {path.absolute()}.")
    if suffix in _UNREAD:
        raise ValueError(f"{suffix[1:].upper()} files are not read. Save {path} as CSV or .xlsx.")
    with _opening(path):
        members = ZipFile(path).infolist() if suffix in (".npz", *_EXCEL) else []
    if (size := sum(member.file_size for member in members) or path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"The size limit is {MAX_BYTES:,} bytes; {path} holds {size:,}.")
    if suffix == ".npz":
        return _read_npz(path, reading.label)
    if suffix in _PARQUET:
        return _read_parquet(path, reading)
    return _read_xlsx(path, reading, sheet) if suffix in _EXCEL else _read_text(path, reading, encoding)


def _read_text(path: Path, reading: Reading, encoding: str) -> pd.DataFrame:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError as error:
        raise ValueError(f"encoding must be a name such as cp1252 or utf-16; got {encoding!r}.") from error
    try:
        with hook_compressed(path, "r", encoding=codec) as file:
            return read_csv(file, reading)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text: {error}. Set encoding, such as cp1252 for Excel's plain CSV or utf-16 "
            'for its "Unicode Text", or save the file as "CSV UTF-8". The other formats are .xlsx, Parquet and .npz.'
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is damaged, or cannot be read: {error}.") from error


def _read_parquet(path: Path, reading: Reading) -> pd.DataFrame:
    """Each level of a data frame's index becomes a column. One with no name is an identifier."""
    parquet = require("pyarrow.parquet", "data")
    arrow = require("pyarrow", "data")
    with _opening(path):
        shape = parquet.read_metadata(path)
    check_size(shape.num_rows, max(1, shape.num_columns - len(reading.set_aside) - 3))  # less label and index
    with _opening(path):
        cells = parquet.read_table(path, pre_buffer=False).to_pandas(arrow.system_memory_pool())
    arrow.default_memory_pool().release_unused()  # Arrow's own pool would keep two copies' worth
    only_counts = isinstance(cells.index, pd.RangeIndex) and cells.index.name is None
    cells.index.names = [name or "index" for name in cells.index.names]
    return cells.reset_index(drop=only_counts, allow_duplicates=True).rename(columns=str)


def _read_xlsx(path: Path, reading: Reading, wanted: str | None) -> pd.DataFrame:
    """A sheet is read as the text that it would be saved as, so an error cell keeps its name."""

    def has_classes(name: str) -> bool:
        """Classes repeat, unlike the entries of a sheet that explains the columns."""
        columns = [cells.dropna() for _, cells in sheets[name].head(200).items()]
        named = [cells for cells in columns if not reading.header or fold(reading.label) in map(fold, cells)]
        return not all(cells.is_unique for cells in named)

    excel = require("openpyxl.reader.excel", "data")
    with _opening(path), path.open("rb") as file:
        reader = excel.ExcelReader(file, read_only=True, data_only=True)
        reader.read()
        parts = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
        sheets = {
            page.title: _sheet_cells(page, reader.archive.open(parts[page.title]))
            for page in reader.wb
            if (page.sheet_state == "visible" if wanted is None else fold(page.title) == fold(wanted))
        }
    if not (names := reader.wb.sheetnames):
        raise ValueError(f'{path} shows no sheet, as with Strict Open XML. Save it as an "Excel Workbook".')
    if not sheets:
        raise ValueError(f"sheet must be one of {names}; got {wanted!r}.")
    name = max(sheets, key=has_classes)
    if len(names) > 1:
        reading.notes.append(f"Of the sheets {names}, only {name!r} was read. Set sheet for another.")
    cells = read_csv(io.StringIO(sheets[name].to_csv(header=False, index=False)), reading, ",")
    used = [reading.place(reading.label, list(cells.columns)), *reading.features(list(cells.columns))]
    if faults := faults_in(
        cells, used, cells.iloc[:, used].isin([_UNCALCULATED]).to_numpy(), "a stored value"
    ):
        raise ValueError(
            "\n".join([*faults, "Open the workbook in a spreadsheet, recalculate it and save it."])
        )
    return cells


def _sheet_cells(page: Any, xml: IO[bytes]) -> pd.DataFrame:
    """A sheet's values. openpyxl streams merged cells and formulas with no value as gaps, so its XML is read too."""
    page.reset_dimensions()  # some programs state them wrongly
    cells = pd.DataFrame(map(dict, map(enumerate, page.values)), dtype=object).to_numpy(copy=True)

    def area(reference: str) -> np.ndarray:
        left, top, right, bottom = require("openpyxl.utils", "data").range_boundaries(reference)
        return cells[top - 1 : bottom, left - 1 : right]

    is_filler = pd.isna(cells).all(axis=0)  # such a column only widens the merged cells beside it
    stored = {}
    for _, element in iterparse(xml):
        if element.tag.endswith("}mergeCell"):
            merged = area(element.attrib["ref"])
            merged[:] = merged[:1, :1]
        elif element.tag.endswith("}row"):
            for formula in element.iterfind("{*}c[{*}f]"):
                stored[formula.attrib["r"]] = formula.findtext("{*}v") or formula.get("t") == "str"
            element.clear()
    cells[:, is_filler] = None
    are_placeholders = set(stored.values()) <= {False, "0"}  # XlsxWriter stores 0 for every formula
    for reference, value in stored.items():
        if not value or are_placeholders:
            area(reference)[:] = _UNCALCULATED
    return pd.DataFrame(cells, dtype=object).map(
        lambda cell: str(pd.Timedelta(cell)) if isinstance(cell, timedelta) else cell
    )


def _read_npz(path: Path, label: str) -> pd.DataFrame:
    def load(*names: str) -> np.ndarray:
        with _opening(path, "it holds Python objects, and no array of numbers or str"), np.load(path) as file:
            members = {fold(member): member for member in file}
            for name in filter(members.get, map(fold, names)):
                return file[members[name]]
        raise ValueError(f"An array named {' or '.join(names)} is needed; {path} has {list(members)}.")

    x = load("features", "X", "data")
    labels = load("labels", "label", "y", "target") if label == "label" else load(label)
    if x.ndim != 2 or x.dtype.kind not in "biuf" or labels.shape not in ((len(x),), (len(x), 1)):
        raise ValueError(
            f"Numeric features (n, d) and labels (n,) are needed; got {x.dtype} {x.shape} and {labels.shape}."
        )
    check_size(*x.shape)
    cells = pd.DataFrame(np.asarray(x, float), copy=False).rename(columns=str)
    return cells.assign(**{label: labels.ravel().astype(str)})


@contextmanager
def _opening(path: Path, otherwise: str = "it has another format") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged file can raise anything, from zlib.error to MemoryError
        raise ValueError(f"{path} is damaged, or {otherwise}: {error}. Save it again.") from error
