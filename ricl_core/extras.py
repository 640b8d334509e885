"""Importing an optional dependency, or saying how to install it."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import ``module``, which comes with the package's ``extra``."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {module}, from the '{extra}' extra. In a clone of the project, run: "
            f'pip install ".[{extra}]". Elsewhere, run: pip install "ricl-core[{extra}] @ URL", with the URL '
            "of the repository or wheel that you installed from.",
            name=error.name,
        ) from error
