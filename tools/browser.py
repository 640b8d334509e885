"""Chromium, a web server and JupyterLab on loopback, for the browser tests and the slider benchmark."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def find_chromium() -> str | None:
    """The browser named by RICL_CHROMIUM, or one on PATH. The headless shell is the same engine, and far lighter."""
    installed = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    names = (os.environ.get("RICL_CHROMIUM", ""), *installed)
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=[_OFFLINE]) as browser,
    ):
        yield browser


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: Any) -> None:
        pass


@contextmanager
def serve(folder: Path) -> Iterator[str]:
    """Serve ``folder``, and give its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(folder))) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def jupyter_lab(root: Path) -> Iterator[Callable[[Page, str], None]]:
    """Start a JupyterLab of its own in ``root``, and give a function that opens a notebook in a page."""
    with TemporaryDirectory() as scratch:
        settings = Path(scratch, "@jupyterlab/notebook-extension/tracker.jupyterlab-settings")
        settings.parent.mkdir(parents=True)
        settings.write_text(
            '{"windowingMode": "none"}', encoding="utf-8"
        )  # or cells off the screen are not in the page
        folders = (
            "JUPYTER_RUNTIME_DIR",
            "JUPYTER_CONFIG_DIR",
            "JUPYTERLAB_SETTINGS_DIR",
            "JUPYTERLAB_WORKSPACES_DIR",
        )
        options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
        offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
        offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
        command = [sys.executable, "-m", "jupyterlab", *options, *offline]
        with subprocess.Popen(command, cwd=root, env=os.environ | dict.fromkeys(folders, scratch)) as server:
            try:
                while not list(Path(scratch).glob("jpserver-*-open.html")):
                    if server.poll() is not None:
                        raise RuntimeError("JupyterLab did not start.")
                    time.sleep(0.2)
                yield partial(
                    _open_notebook,
                    json.loads(next(Path(scratch).glob("jpserver-*.json")).read_text(encoding="utf-8")),
                )
            finally:
                server.terminate()


def _open_notebook(server: dict[str, str], page: Page, notebook: str) -> None:
    page.set_default_timeout(180_000)
    page.goto(f"{server['url']}lab/tree/{notebook}?reset&token={server['token']}")
    wait_for_kernel(page)


def wait_for_kernel(page: Page) -> None:
    page.wait_for_function(f"{KERNEL}?.status === 'idle'")


def lab_command(page: Page, command: str) -> None:
    """Do what a menu item does, and wait for it to end."""
    page.evaluate("command => jupyterapp.commands.execute(command).then(() => null)", command)


@contextmanager
def run_in_jupyter_lab(page: Page, root: Path, notebook: str) -> Iterator[None]:
    """Open ``notebook`` in a JupyterLab of its own, and run every cell."""
    with jupyter_lab(root) as open_notebook:
        open_notebook(page, notebook)
        lab_command(page, "notebook:run-all-cells")
        page.locator(".js-plotly-plot").first.wait_for(state="attached")
        yield
