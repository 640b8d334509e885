"""Notebook parameters as people type them, checked before any work."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from ..theory.checks import MAX_DEPTH, MAX_TEST_TASKS
from .notebook import full_paths, typed_values


def _number(value: Any) -> Any:
    """Papermill passes ``1e5`` as a float under -p and as text under -y."""
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    if isinstance(value, list | tuple) and len(value) == 1:
        return _number(value[0])
    if isinstance(value, list | tuple) or (isinstance(value, str) and "," in value):
        raise ValueError(
            "one number is needed here, with a decimal point and no commas, such as 0.08 or 40000"
        )
    if isinstance(value, str) and not value.strip().isdigit():
        return float(value.strip().strip("[]"))
    return value


def as_list(value: Any) -> Any:
    """A list from a list, one number, or text such as ``[10, 50]``, ``10,50`` or ``10 50``."""
    if isinstance(value, str):
        grouped = re.search(r"\d[, ]0\d", value) or re.fullmatch(r"\s*[1-9][, ]\d{3}\s*", value)
        decimal_commas = re.search(r"\d,\d", value) and re.search(r"\d[\s;]+[-\d]", value)
        if grouped or decimal_commas:
            raise ValueError(
                "this could be one number or a list, so write 1000 rather than 1,000, 0.08 rather than 0,08, "
                "and a list as [1, 500]"
            )
        return [item for item in re.split(r"[\s,;]+", value.strip().strip("[]()")) if item]
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def as_path(value: Any) -> Path:
    """Papermill turns a folder called 2026 into a number, and one called 0.10 into 0.1."""
    if isinstance(value, float):
        raise ValueError(
            "this path arrived as a number, so its spelling is lost. Pass it with -r in place of -p"
        )
    if not isinstance(value, str | int | Path):
        raise ValueError("a path is needed")
    return Path(str(value).strip() if is_npy(value) else str(value)).expanduser()


def is_npy(value: Any) -> bool:
    return isinstance(value, str | Path) and str(value).strip().lower().endswith(".npy")


IN_ANY_CASE = BeforeValidator(_word)
_NONE_AS_TEXT = BeforeValidator(lambda value: None if _word(value) == "none" else value)  # as YAML leaves it
_DISTINCT = AfterValidator(lambda items: list(dict.fromkeys(items)))
Count = Annotated[int, BeforeValidator(_number), Field(ge=1)]
Real = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Counts = Annotated[list[Count], Field(min_length=1), BeforeValidator(as_list), _DISTINCT]
Reals = Annotated[list[Real], Field(min_length=1), BeforeValidator(as_list), _DISTINCT]
Numbers = Annotated[list[Annotated[float, BeforeValidator(_number)]], BeforeValidator(as_list)]
Word = Annotated[str, IN_ANY_CASE]
Location = Annotated[Path, BeforeValidator(as_path)]
Seed = Annotated[int, BeforeValidator(_number), Field(ge=0)]


class Parameters(BaseModel):
    """What every reproduction notebook takes. A subclass adds fields, and ``presets`` for those left None."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    presets: ClassVar[dict[str, dict[str, Any]]] = {"quick": {}, "paper": {}}

    preset: Annotated[Literal["quick", "paper"], IN_ANY_CASE] = "quick"
    output_dir: Location = Path("runs")
    device: Word = "auto"
    scheduler: Annotated[str | None, _NONE_AS_TEXT] = None
    force: bool = False
    seeds: Annotated[list[Seed], Field(min_length=1), _DISTINCT] = Field(default=[0])
    epsilon: Real = 0.08

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, value: Any) -> Any:
        items = as_list(value)
        if isinstance(value, list | tuple | range | np.ndarray) or re.search(r"[,;\[(]|\d\s+\d", str(value)):
            return items
        count = float(_number(value))
        if not 1 <= count <= 10_000 or count % 1:
            raise ValueError("a count from 1 to 10000 is needed, or a list such as [0] for single seeds")
        return list(range(int(count)))

    @field_validator("depth", "test_tasks", check_fields=False)
    @classmethod
    def _within_limit(cls, value: Any, info: ValidationInfo) -> Any:
        limit = MAX_DEPTH if info.field_name == "depth" else MAX_TEST_TASKS
        if value is not None and max(as_list(value)) > limit:
            raise ValueError(f"the limit is {limit:,}")
        return value

    @classmethod
    def parse(cls, **given: Any) -> Self:
        """Check the given values, and take the rest from the preset. None or blank text means not given."""
        if unknown := sorted(given.keys() - cls.model_fields.keys()):
            close = difflib.get_close_matches(unknown[0].lower(), cls.model_fields, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            names = ", ".join(cls.model_fields)
            raise ValueError(f"Unknown parameter {unknown[0]!r}.{hint} The names are: {names}.")
        given = {name: value for name, value in given.items() if not _is_blank(value)}
        chosen = str(_word(given.get("preset")))
        preset = cls.presets.get(chosen, cls.presets["quick"])  # validation refuses an unknown one
        try:
            return cls(**{**preset, **given})
        except ValidationError as error:
            raise ValueError("\n".join(_explain(problem) for problem in error.errors())) from None

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        """Parse a notebook's ``globals()``, refusing unknown names, which papermill would only warn about.

        ``output_dir`` comes back in full. A notebook that is rerun from inside it still finds its records and inputs.
        """
        given = typed_values(namespace, {name: field.default for name, field in cls.model_fields.items()})
        output_dir = Parameters.parse(output_dir=given.pop("output_dir")).output_dir
        inputs = {
            name: as_path(value)
            for name, field in cls.model_fields.items()
            if isinstance(value := given.get(name), str | Path) and not _is_blank(value)
            if is_npy(value) or _takes_path(field.annotation)
        }
        return cls.parse(**given | full_paths(output_dir, inputs))


def _takes_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_takes_path, get_args(annotation)))


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in ("", "null"))


def _explain(problem: Any) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    return f"{problem['loc'][0]}: {message}; got {problem['input']!r:.80}." if problem["loc"] else message
