"""Numba's cache, on machines where it cannot be written, is damaged, or is shared."""

import errno
import os
import sys
from importlib.util import module_from_spec, spec_from_file_location

import numba
import numpy as np
import pytest

from ricl_core.linear.engines import compiling


@pytest.fixture
def new_process(tmp_path, monkeypatch, capsys):
    """Call it to run a small kernel as a new process would. It gives the result, and whether it said it compiled."""
    source = tmp_path / "kernel.py"
    source.write_text("def kernel(out):\n    out[0] = WIDTH\n", encoding="utf-8")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def run(width=8):
        spec = spec_from_file_location("kernel", source)
        module, out = module_from_spec(spec), np.zeros(1)
        spec.loader.exec_module(module)
        monkeypatch.setitem(sys.modules, "kernel", module)
        monkeypatch.setattr(compiling._Notice, "said", False)
        monkeypatch.setattr(compiling, "WIDTH", width)
        module.WIDTH = width
        compiling.compiled(module.kernel)(out)
        return out[0], "Compiling the CPU engine" in capsys.readouterr().err

    return run


def test_only_the_process_that_compiles_says_so(new_process):
    assert [new_process(), new_process()] == [(8, True), (8, False)]


def test_nodes_with_other_lane_widths_can_share_a_cache(new_process):
    assert [new_process(width) for width in (8, 16, 8)] == [(8, True), (16, True), (8, False)]


@pytest.mark.parametrize("kept", [0, 40])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_file_that_was_cut_short_is_made_again(new_process, tmp_path, suffix, kept):
    new_process()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [new_process(), new_process()] == [(8, True), (8, False)]


@pytest.mark.parametrize("cached", ["nothing", "a damaged file"])
def test_it_runs_when_the_disk_is_full(new_process, tmp_path, monkeypatch, cached):
    def full(*paths):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    if cached != "nothing":
        new_process()
        next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    monkeypatch.setattr(os, "replace", full)  # the last step of each of Numba's writes
    assert new_process()[0] == new_process()[0] == 8


def test_it_runs_when_the_cache_cannot_be_read(new_process, tmp_path):
    new_process()
    (index,) = tmp_path.rglob("*.nbi")
    index.unlink()
    index.mkdir()  # which stops even root
    assert new_process()[0] == 8


@pytest.mark.skipif(os.name == "nt", reason="Windows finds the user's cache folder in another way")
def test_it_runs_where_no_cache_can_be_written(new_process, tmp_path, monkeypatch):
    blocked = tmp_path / "__pycache__"  # a file in a folder's place stops even root
    blocked.touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    assert [new_process(), new_process()] == [(8, True), (8, True)]
