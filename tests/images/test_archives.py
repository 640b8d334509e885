import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

from ricl_core.images import datasets, downloads
from ricl_core.images.archives import list_files
from ricl_core.images.datasets import load_images


@pytest.fixture
def folder(tmp_path, write_images):
    write_images(tmp_path / "pets" / name / f"{index}.png" for name in ("cat", "dog") for index in range(4))
    return tmp_path / "pets"


def pack(folder, kind):
    return Path(shutil.make_archive(folder.parent / "packed", kind, folder.parent, folder.name))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_reads_like_its_folder_and_leaves_no_files(folder, kind):
    archive = pack(folder, kind)
    before = set(folder.parent.rglob("*"))
    assert load_images("folder", archive).fingerprint == load_images("folder", folder).fingerprint
    assert set(folder.parent.rglob("*")) == before


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_cut_anywhere_is_refused_by_name(folder, kind):
    archive = pack(folder, kind)
    whole = archive.read_bytes()
    end = len(whole.rstrip(b"\0"))
    for length in [*range(0, end, 512), end - 1]:
        archive.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=archive.name):
            list_files(archive)


@pytest.mark.parametrize("name", ["data.zip", "data.tar", "data.tar.gz"])
def test_a_web_page_saved_as_an_archive_is_called_one(tmp_path, name):
    (tmp_path / name).write_text("\n<!DOCTYPE html><title>Sign in</title>", encoding="utf-8")
    with pytest.raises(ValueError, match=f"{name}: it is a web page"):
        list_files(tmp_path / name)


@pytest.mark.parametrize("kind", ["zip", "tar"])
@pytest.mark.parametrize("absolute", [False, True])
def test_a_path_that_leaves_the_archive_is_refused(tmp_path, kind, absolute):
    archive = tmp_path / "inner" / f"data.{kind}"
    archive.parent.mkdir()
    name = str(tmp_path / "escaped.png") if absolute else "../escaped.png"
    if kind == "zip":
        with zipfile.ZipFile(archive, "w") as file:
            file.writestr(name, b"")
    else:
        with tarfile.open(archive, "w") as file:
            file.addfile(tarfile.TarInfo(name), io.BytesIO())
    with pytest.raises(ValueError, match=r"inside the archive.*escaped\.png"):
        list_files(archive)
    assert not (tmp_path / "escaped.png").exists()


def test_a_link_in_an_archive_is_not_followed(folder):
    (folder / "cat" / "link.png").symlink_to(folder / "dog" / "0.png")
    with pytest.raises(ValueError, match=r"link\.png is a link"):
        list_files(pack(folder, "tar"))


@pytest.fixture
def cuts():
    """Each function put here is called once in the middle of an answer, which ends there if it returns None."""
    return []


@pytest.fixture
def served(folder, cuts, monkeypatch):
    """Stand a server on this machine in for Caltech-256's, and return the list of its requests."""
    archive, requests = pack(folder, "tar"), []

    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, connection):
            connection.write(source.read(2048))
            if not cuts or cuts.pop()():
                connection.write(source.read())

        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=archive.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
        official = url, hashlib.md5(archive.read_bytes()).hexdigest()
        monkeypatch.setitem(datasets.OFFICIAL, "caltech256", official)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))  # between tries
        yield requests
        server.shutdown()


def test_an_empty_folder_is_filled_by_one_download(served, tmp_path):
    (tmp_path / "data").mkdir()
    for _ in range(2):
        assert load_images("caltech256", tmp_path / "data").classes == ["cat", "dog"]
    assert served == ["/packed.tar"]


@pytest.mark.parametrize(("access", "mode"), [(0o755, 0o644), (0o770, 0o640), (0o700, 0o600)])
def test_whoever_may_read_the_folder_may_read_the_download(served, tmp_path, access, mode):
    (tmp_path / "data").mkdir()
    (tmp_path / "data").chmod(access)
    load_images("caltech256", tmp_path / "data")
    assert (tmp_path / "data/packed.tar").stat().st_mode & 0o777 == mode


def test_a_folder_of_other_data_sets_is_not_taken_for_this_one(served, tmp_path):
    (tmp_path / "data/tiny-imagenet-200").mkdir(parents=True)
    assert datasets.locate("caltech256", tmp_path / "data", shared=True) == tmp_path / "data/packed.tar"
    assert datasets.locate("tiny_imagenet", tmp_path / "data", shared=True).name == "tiny-imagenet-200"
    assert served == ["/packed.tar"]


def test_a_dropped_connection_is_tried_again_under_a_progress_bar(served, cuts, tmp_path, capsys):
    cuts += [lambda: None] * 2
    (tmp_path / "data").mkdir()
    assert load_images("caltech256", tmp_path / "data").classes == ["cat", "dog"]
    assert len(served) == 3
    assert "100%" in capsys.readouterr().err


def test_a_killed_download_blocks_no_retry_and_leaves_nothing(served, cuts, tmp_path):
    data, (url, md5) = tmp_path / "data", datasets.OFFICIAL["caltech256"]
    fetch = f"import pathlib, runpy; runpy.run_path({downloads.__file__!r})['download']"  # without torch
    command = [sys.executable, "-c", f"{fetch}({url!r}, {md5!r}, pathlib.Path({str(data)!r}))"]
    cuts.append(lambda: process.kill())
    process = subprocess.Popen(command)
    assert process.wait(100) != 0
    assert list(data.rglob("tmp*"))
    assert load_images("caltech256", data).classes == ["cat", "dog"]
    assert not list(data.rglob("tmp*"))


def test_without_a_folder_the_download_goes_to_the_users_cache(served, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.pooch, "os_cache", lambda name: tmp_path / name)
    load_images("caltech256")
    assert (tmp_path / "ricl-core" / "packed.tar").exists()


def test_a_download_with_the_wrong_checksum_is_not_kept(served, tmp_path):
    (tmp_path / "packed.tar").write_text("<html>Moved</html>", encoding="utf-8")
    (tmp_path / "data").mkdir()
    with pytest.raises(ValueError, match=r"MD5.*packed\.tar"):
        load_images("caltech256", tmp_path / "data")
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file() and path.stat().st_size]


def test_a_failed_download_says_how_to_do_without_it(served, tmp_path):
    (tmp_path / "packed.tar").unlink()
    (tmp_path / "data").mkdir()
    with pytest.raises(ValueError, match=r"404.*data_dir"):
        load_images("caltech256", tmp_path / "data")


def test_a_mistyped_folder_starts_no_download(served, tmp_path):
    with pytest.raises(ValueError, match="dtaa, which does not exist"):
        load_images("caltech256", tmp_path / "dtaa")
    assert not served
