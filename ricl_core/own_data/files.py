"""The cells of a text file, an Excel workbook, a Parquet file, a NumPy archive or a bundled data set."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from ..extras import require
from .cells import fold
from .csv_files import Request, Sheet, read_csv
from .table import MAX_BYTES, check_size

BUNDLED = ("breast_cancer", "digits", "iris", "wine")
_PARQUET, _EXCEL = (".parquet", ".pq"), (".xlsx", ".xlsm")
_UNREAD = (".arff", ".json", ".ods", ".xls", ".xlsb", ".zip")
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_file(data: str | Path, request: Request, encoding: str, sheet: str | None) -> Sheet:
    """The format follows the file's suffix. Rows of formats with no header row are numbered from 0."""
    path = Path(data).expanduser()
    suffix, is_bundled = path.suffix.lower(), str(data) in BUNDLED
    if not request.header and (is_bundled or suffix in (".npz", *_PARQUET)):
        raise ValueError(f"header can be False only for a text or .xlsx file; got {data}.")
    if sheet is not None and suffix not in _EXCEL:
        raise ValueError(f"sheet needs an .xlsx file; got {data}.")
    if is_bundled:
        bunch = getattr(require("sklearn.datasets", "data"), f"load_{data}")()
        cells = pd.DataFrame(bunch.data, columns=bunch.feature_names)
        return Sheet(cells.assign(**{request.label: bunch.target_names[bunch.target]}))
    if not path.is_file():
        raise ValueError(f"data must be a file, or one of {BUNDLED}; there is no {path.absolute()}.")
    if suffix in _UNREAD:
        raise ValueError(
            f"{suffix[1:].upper()} files are not read. Save the table in {path} as CSV or .xlsx."
        )
    if (size := _unpacked_size(path)) > MAX_BYTES:
        raise ValueError(f"The size limit is {MAX_BYTES:,} bytes; {path} holds {size:,}.")
    if suffix == ".npz":
        return _read_npz(path, request.label)
    if suffix in _PARQUET:
        return _read_parquet(path, request)
    return _read_xlsx(path, request, sheet) if suffix in _EXCEL else _read_text(path, request, encoding)


def _read_text(path: Path, request: Request, encoding: str) -> Sheet:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError as error:
        raise ValueError(f"encoding must be a name such as cp1252 or utf-16; got {encoding!r}.") from error
    try:
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rt", encoding=codec) as file:
            return read_csv(file, request)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text: {error}. Set encoding, such as cp1252 for Excel's plain CSV or utf-16 "
            'for its "Unicode Text", or save the file as "CSV UTF-8". The other formats are .xlsx, Parquet and .npz.'
        ) from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{path} is damaged, or cannot be read: {error}.") from error


def _read_xlsx(path: Path, request: Request, wanted: str | None) -> Sheet:
    """A sheet is read as the text that it would be saved as, so an error cell keeps its name."""

    def grid(page: Any, rows: int | None = None) -> pd.DataFrame:
        page.reset_dimensions()  # some programs state them wrongly
        return pd.DataFrame([dict(enumerate(row)) for row in islice(page.values, rows)], dtype=object)

    def has_classes(page: Any) -> bool:
        """Classes repeat, unlike the entries of a sheet that explains the columns."""
        columns = [cells.dropna() for _, cells in grid(page, 200).items()]
        named = [cells for cells in columns if not request.header or fold(request.label) in map(fold, cells)]
        return not all(cells.is_unique for cells in named)

    openpyxl = require("openpyxl", "data")
    with _opening(path):
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        if not (names := [page.title for page in book.worksheets]):
            raise ValueError(
                f'{path} shows no sheet, as with Strict Open XML. Save it as an "Excel Workbook".'
            )
        pages = [page for page in book if page.sheet_state == "visible"]
        if wanted is not None and not (pages := [page for page in book if fold(page.title) == fold(wanted)]):
            raise ValueError(f"sheet must be one of {names}; got {wanted!r}.")
        with _opening(path):
            text = grid(page := max(pages, key=has_classes)).to_csv(header=False, index=False)
    notes = (
        [f"Of the sheets {names}, only {page.title!r} was read. Set sheet for another."] if names[1:] else []
    )
    try:
        sheet = read_csv(io.StringIO(text), request, ",")
    except ValueError as error:
        raise ValueError("\n".join([str(error), *notes])) from error
    return sheet._replace(notes=[*notes, *sheet.notes])


def _read_parquet(path: Path, request: Request) -> Sheet:
    """Each level of a data frame's index becomes a column. One with no name is an identifier."""
    parquet = require("pyarrow.parquet", "data")
    with _opening(path):
        shape = parquet.read_metadata(path)
    check_size(shape.num_rows, max(1, shape.num_columns - len(request.set_aside) - 3))  # less label and index
    with _opening(path):
        cells = pd.read_parquet(path)
    only_counts = isinstance(cells.index, pd.RangeIndex) and cells.index.name is None
    cells.index.names = [name or "index" for name in cells.index.names]
    cells = cells.reset_index(drop=only_counts, allow_duplicates=True)
    return Sheet(cells.set_axis(list(map(str, cells.columns)), axis=1))


def _read_npz(path: Path, label: str) -> Sheet:
    def load(*names: str) -> np.ndarray:
        with (
            _opening(path, "it holds Python objects, and no array of numbers or str"),
            np.load(path) as archive,
        ):
            members = {fold(member): member for member in archive}
            for name in (name for name in map(fold, names) if name in members):
                return archive[members[name]]
        raise ValueError(f"An array named {' or '.join(names)} is needed; {path} has {list(members)}.")

    x = load("features", "X", "data")
    labels = load("labels", "label", "y", "target") if label == "label" else load(label)
    if x.ndim != 2 or x.dtype.kind not in "biuf" or labels.shape not in ((len(x),), (len(x), 1)):
        raise ValueError(
            f"Numeric features (n, d) and labels (n,) are needed; got {x.dtype} {x.shape} and {labels.shape}."
        )
    check_size(*x.shape)
    cells = pd.DataFrame(np.asarray(x, float), copy=False).rename(columns=str)
    return Sheet(pd.concat([cells, pd.Series(labels.ravel().astype(str), name=label)], axis=1))


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() not in (".npz", *_EXCEL):
        return path.stat().st_size
    with _opening(path), ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


@contextmanager
def _opening(path: Path, otherwise: str = "it has another format") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged file can raise anything, from zlib.error to MemoryError
        raise ValueError(f"{path} is damaged, or {otherwise}: {error}. Save it again.") from error
