"""What wrote a record: the code, its libraries and the machine."""

import hashlib
import json
import platform
import shutil
import subprocess
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import psutil
import torch
from llvmlite import binding

from ..linear.engines.cpu_engine import THREADS
from ..linear.engines.engine import FUSED
from ..linear.runtime.devices import resolve_device

_PACKAGE = Path(__file__).parents[1]
_INSTALLED = next(iter(metadata.distributions(name="ricl-core")), None)  # a bare checkout runs too


@cache
def source_digest() -> str:
    """A digest of the package's source, apart from the display code, which computes no result."""
    folders = ("theory", "linear", "experiments", "own_data", "images")
    paths = sorted(path for folder in folders for path in (_PACKAGE / folder).rglob("*.py"))
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    return hashlib.sha256(source.encode()).hexdigest()[:16]


@cache
def commit() -> str | None:
    """The checkout's commit, marked if any of its files has been edited, or the commit that pip installed."""
    if (_PACKAGE.parent / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--exclude=*", "--abbrev=40", "--dirty=-modified"]
        return subprocess.run(command, cwd=_PACKAGE, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads((_INSTALLED and _INSTALLED.read_text("direct_url.json")) or "{}")
    return origin.get("vcs_info", {}).get("commit_id")


def environment(engine: str, device: str | torch.device = "auto") -> dict[str, Any]:
    """The code, library versions and hardware of this process, with the GPU that ``device`` stands for."""
    libraries = {"ricl-core": _INSTALLED.version if _INSTALLED else "not installed"}
    libraries |= {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "torch")}
    if engine == FUSED:  # its distribution has several names
        libraries["triton"] = import_module("triton").__version__
    place = resolve_device(device if "cuda" in engine else "cpu")
    return {
        "commit": commit(),
        "source": source_digest(),
        "versions": {"python": platform.python_version(), **libraries},
        "hardware": {
            "system": f"{platform.system()} {platform.machine()}",
            "processor": binding.get_host_cpu_name(),
            "cores": psutil.cpu_count(),
            "threads": THREADS,
            "gpu": torch.cuda.get_device_name(place) if place.type == "cuda" else None,
        },
        "engine": engine,
    }
