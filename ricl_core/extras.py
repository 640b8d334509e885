"""Importing an optional dependency, or saying how to install it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import ``module``, which comes with the package's ``extra``."""
    with imports_from(extra):
        return import_module(module)


@contextmanager
def imports_from(extra: str) -> Iterator[None]:
    """Name the ``extra`` that would bring a missing module."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, from the '{extra}' extra. In a clone of the project, run: "
            f'pip install ".[{extra}]". Elsewhere, run: pip install "ricl-core[{extra}] @ URL", with the URL '
            "of the repository or wheel that you installed from.",
            name=error.name,
        ) from error
