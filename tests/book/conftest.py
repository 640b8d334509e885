import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from playwright.sync_api import expect

from tests.book.sample_chapter import REPOSITORY, add_sample_chapter
from tools.browser import chromium, find_chromium, jupyter_lab, serve

expect.set_options(timeout=60_000)


def pytest_collection_modifyitems(items):
    """One worker builds the site at once. What else needs the site goes last, so that no worker waits for it."""
    need_site = {item.path for item in items if "site" in getattr(item, "fixturenames", ())}
    items.sort(key=lambda item: -1 if item.path.name == "test_site_files.py" else item.path in need_site)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, which other tests would trip over."""
    if not find_chromium():
        reason = "No browser: install Chromium, or set RICL_CHROMIUM to the path of a Chrome."
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """One JupyterLab. ``lab.open(page, name)`` opens a notebook that a test has written in ``lab.folder``."""
    folder = tmp_path_factory.mktemp("lab")
    with jupyter_lab(folder) as open_notebook:
        yield SimpleNamespace(folder=folder, open=open_notebook)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The whole site, built once for all workers as the Pages workflow would, or the one that RICL_SITE names."""
    if built := os.environ.get("RICL_SITE"):
        return Path(built).resolve()
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = shared / "my book"
    with FileLock(shared / "site.lock"):
        if not folder.exists():
            subprocess.run([sys.executable, "-m", "ricl_core", "copy", folder], check=True)
            add_sample_chapter(folder)
            command = [Path(sys.executable).with_name("jupyter-book"), "build", "-W", "-n", "--keep-going"]
            subprocess.run([*command, folder], env=os.environ | REPOSITORY, check=True)
    assert (folder / "_build/html/searchindex.js").exists(), "The site's build failed in another worker."
    return folder / "_build/html"


@pytest.fixture(scope="session")
def address(site):
    """Where the site is served, under a sub-path."""
    with serve(site.parent) as origin:
        yield f"{origin}/{site.name}/"


@pytest.fixture
def read(browser, address):
    """Opens a page of the site, by default on a phone, once its mathematics is set."""
    with ExitStack() as pages:

        def open_page(name, width=390, **options):
            page = pages.enter_context(browser.new_page(viewport={"width": width, "height": 800}, **options))
            page.set_default_timeout(120_000)
            page.goto(f"{address}{name}.html")
            page.evaluate("window.MathJax?.startup?.promise")
            return page

        yield open_page
