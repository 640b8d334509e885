"""Compiling a Numba function on its first call, with a cache on disk that may be unwritable or damaged."""

import sys
from collections.abc import Callable
from functools import partial
from pickle import UnpicklingError
from threading import Lock
from typing import Any

import numba
from numba.core import event

from .lanes import WIDTH

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_lock = Lock()

# A helper left as a call is optimised once more on its way into Numba's cache, and then rounds differently.
inlined: Callable[..., Any] = partial(numba.njit, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


class _Notice(event.Listener):
    """Explains the wait, once. Numba sends this event only if its cache lacks the code."""

    said = False

    def on_start(self, _: object) -> None:
        if not _Notice.said:
            _Notice.said = True
            print("Compiling the CPU engine for this processor, which takes a few seconds…", file=sys.stderr)

    def on_end(self, _: object) -> None:
        pass


def _compile(dispatcher: Any, types: tuple[Any, ...]) -> None:
    try:
        dispatcher.compile(types)
    except (EOFError, UnpicklingError):  # a cache file was cut short
        dispatcher.recompile()  # empties the cache's index
        dispatcher.compile(types)


def compiled(function: Callable[..., None], variant: int = 0, **options: Any) -> Callable[..., None]:
    """``function`` as machine code that releases the GIL. Functions made from one source differ in ``variant``."""
    # This names the cache's files, so a node never loads code that was made for another lane width.
    function.__qualname__ = f"{function.__name__}_{variant}_{WIDTH}_lanes"
    options |= {**_OPTIONS, "nogil": True}
    try:
        dispatcher = numba.njit(function, cache=True, **options)
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        dispatcher = numba.njit(function, **options)

    def call(*arguments: Any) -> None:
        nonlocal dispatcher
        with _lock:
            if not dispatcher.signatures:
                types = tuple(map(numba.typeof, arguments))
                with event.install_listener("numba:compile", _Notice()):
                    try:
                        _compile(dispatcher, types)
                    except OSError:  # the disk is full, or the cache's files are another user's
                        dispatcher = dispatcher if dispatcher.signatures else numba.njit(function, **options)
        dispatcher(*arguments)

    return call
