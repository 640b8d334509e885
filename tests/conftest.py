import os
from contextlib import ExitStack

import pytest

from ricl_core.linear.engines import first_use
from ricl_core.linear.runtime import devices
from tests.cuda_stand_in import install
from tests.support import HAS_GPU

if not HAS_GPU:
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this as it is imported


@pytest.fixture(autouse=True)
def _cuda(request):
    """Run a test that is marked ``cuda`` on the stand-in, unless there is a GPU."""
    if request.node.get_closest_marker("cuda") and not HAS_GPU:
        with install(request.getfixturevalue("monkeypatch")):
            yield
    else:
        yield


@pytest.fixture
def machine(monkeypatch):
    """Call it with stand-in cards, to get a machine of which nothing is known yet."""

    def forget():
        for known in (
            devices._mismatch,
            devices._unseen_card,
            devices._fault,
            devices.warn_once,
            first_use.kernel_fault,
        ):
            known.cache_clear()

    if HAS_GPU:
        pytest.skip("the stand-in needs Triton's interpreter, which is off where there is a GPU")
    with ExitStack() as stack:
        stack.callback(forget)
        forget()
        yield lambda *cards: stack.enter_context(install(monkeypatch, *cards))
