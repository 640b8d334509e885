"""The record format: one strict JSON file for one model or baseline."""

import hashlib
import json
import math
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..theory import GaussianMixture
from .files import write_atomically

FORMAT = 1
RECORD_NAME = "*-seed*.json"
Record = dict[str, Any]
_PAPER = GaussianMixture.paper().as_dict()
_Fraction = Annotated[float, Field(ge=0, le=1)] | None


class DamagedRecord(ValueError):
    """A file that is not a whole record."""


class NewerFormat(ValueError):
    """A record that only a later release can read."""


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _Config(_Part):
    experiment: str
    method: str
    epsilon: float | None
    test_epsilon: float
    seed: int


class _Metrics(_Part):
    clean_error: _Fraction
    robust_error: _Fraction


class _Record(_Part):
    format: int = Field(ge=1)
    config: _Config
    metrics: _Metrics
    provenance: dict[str, Any]
    diagnostics: dict[str, Any] | None = None
    coefficients: list[Annotated[list[float], Field(min_length=4, max_length=4)]] | None = None


class _Boundary(_Part):
    centre: list[float]
    scale: list[Annotated[float, Field(gt=0)]]
    direction: list[float]
    threshold: float = 0.0


def plain(value: Any) -> Any:
    """``value`` in JSON's own types, with None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_record(path: Path, record: Record) -> None:
    """Write one top-level key a line, which keeps the file both small and easy to scan."""
    lines = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in record.items())
    write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_record(path: str | Path) -> Record:
    """The record at ``path``. A damaged one, or one in a newer format, is refused by name."""
    try:
        record = json.loads(Path(path).expanduser().read_bytes())
    except ValueError as error:
        raise DamagedRecord(f"{path} is damaged: it is not JSON ({error}).") from error
    version = record.get("format") if isinstance(record, dict) else None
    if isinstance(version, int | float) and version > FORMAT:
        raise NewerFormat(
            f"{path} has format {version}, and this ricl_core reads up to {FORMAT}. Upgrade it."
        )
    _validate(_Record, record, path)
    return record


def check_model(record: Record, path: str | Path) -> None:
    """Refuse a record that lacks any of the model that its config promises."""
    config = record["config"]
    if "depth" in config and config["method"] == "transformer":
        layers = len(record.get("coefficients") or ())
        if layers != config["depth"]:
            raise DamagedRecord(
                f"{path} is damaged: it has coefficients for {layers} of {config['depth']} layers."
            )
    if config["experiment"] == "your_data":
        rule: Any = record.get("rule")
        _validate(_Boundary, rule, path, "rule")
        if {len(rule[key]) for key in ("centre", "scale", "direction")} != {len(config.get("columns") or ())}:
            raise DamagedRecord(f"{path} is damaged: its rule does not have one entry for each column.")


def _validate(kind: type[_Part], value: Any, path: str | Path, *within: str) -> None:
    try:
        kind.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, (*within, *first["loc"]))) or "the whole file"
        raise DamagedRecord(f"{path} is damaged at {where}: {first['msg']}.") from error


class RecordedMixture(dict[str, Any]):
    """A record's ``mean`` and ``covariance``. Unlike a plain dict, it has a name and can be grouped by."""

    def __init__(self, definition: dict[str, Any]) -> None:
        super().__init__(definition)
        digest = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()
        self.name = "Eq. A1" if definition == _PAPER else f"custom-{digest[:8]}"

    def __str__(self) -> str:
        return self.name

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.name)

    def __lt__(self, other: object) -> bool:
        return self.name < str(other)


@cache
def _sizes(definition: RecordedMixture) -> dict[str, int]:
    with suppress(TypeError, ValueError):  # a job of the reader's own may mean something else by "mixture"
        mixture = GaussianMixture(**definition)
        return {"dimension": mixture.dimension, "krylov_dimension": mixture.krylov_dimension}
    return {}


def _row(record: Record) -> dict[str, Any]:
    config, metrics, diagnostics = dict(record["config"]), record["metrics"], record.get("diagnostics") or {}
    epsilon, bayes = config["epsilon"], metrics.get("robust_bayes_error")
    training = "unknown" if epsilon is None else "adversarial" if epsilon else "standard"
    derived = {"training": training, "engine": record["provenance"].get("engine")}
    if isinstance(config.get("mixture"), dict):
        config["mixture"] = RecordedMixture(config["mixture"])
        derived |= _sizes(config["mixture"])
    if None not in (bayes, metrics["robust_error"]):
        derived["excess_error"] = metrics["robust_error"] - bayes
    if "schedule" in diagnostics:  # a config names any optimiser but Adam
        derived["optimiser"] = "bfgs" if str(diagnostics["schedule"]).startswith("bfgs") else "adam"
        derived["stopped"] = diagnostics.get("stopped", "not recorded")
    rest = {key: value for key, value in record.items() if key not in ("format", "metrics")}
    return config | {key: value for key, value in (derived | metrics | rest).items() if key not in config}


def as_table(records: Iterable[Record]) -> pd.DataFrame:
    """One row a record, with the columns of ``load_records`` except for ``path``."""
    return pd.DataFrame(map(_row, records))


def load_records(folder: str | Path) -> pd.DataFrame:
    """Every record in ``folder`` and below, one a row. Any other JSON file is named in a warning and left out.

    The columns are the keys of ``config`` and ``metrics``, ``training`` (standard or adversarial), ``engine``, the
    other top-level keys such as ``coefficients``, and ``path``. A run on a mixture also has its ``dimension`` d,
    ``krylov_dimension`` r, ``excess_error`` over the robust Bayes error, ``optimiser``, and why it ``stopped``.
    """
    records, folder = [], Path(folder).expanduser()
    for path in sorted(folder.rglob("*.json")):
        if any(part.startswith(".") for part in path.relative_to(folder).parts):
            continue  # such as Jupyter's checkpoints
        try:
            records.append({**read_record(path), "path": path})
        except (OSError, ValueError) as error:
            if isinstance(error, NewerFormat) and path.match(RECORD_NAME):
                raise
            reason = error if path.match(RECORD_NAME) else f"{path} is damaged, or is no record."
            warnings.warn(f"{reason} It is left out.", stacklevel=2)
    if not records:
        raise ValueError(f"folder must hold at least one record; found none in {folder.absolute()}.")
    return as_table(records)
