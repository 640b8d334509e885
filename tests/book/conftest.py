import os

import pytest

from tools.browser import chromium, find_chromium


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        reason = "No browser: install Chromium, or set RICL_CHROMIUM to the path of a Chrome."
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    with chromium() as launched:
        yield launched
