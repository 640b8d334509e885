"""One progress bar at a time. Jupyter cannot redraw nested bars, and prints a new line for each change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_outer: ContextVar[tqdm | None] = ContextVar("outer", default=None)


@contextmanager
def progress_bar(title: str, total: int, unit: str, shown: bool = True) -> Iterator[Callable[..., object]]:
    """Gives the function to call with each count of units done, one by default.

    The bar appears after two seconds. Work inside another bar's work is shown at the end of that bar.
    """
    outer, done = _outer.get(), 0
    if outer is None:
        with tqdm(
            desc=title,
            total=total,
            unit=unit,
            delay=2,
            mininterval=1,
            miniters=0,
            smoothing=0,
            leave=False,
            disable=not shown,
        ) as bar:
            token = _outer.set(bar if shown else None)
            try:
                yield bar.update
            finally:
                _outer.reset(token)
        return

    def advance(count: int = 1) -> None:
        nonlocal done
        done += count
        if shown:
            outer.set_postfix_str(f"{title} {done}/{total}", refresh=False)
            outer.update(0)

    yield advance
