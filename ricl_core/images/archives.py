"""Folders and archives, seen alike as a mapping from relative paths to contents.

Archives are read in memory and never unpacked, so they have no way to write a file.
"""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

Files = dict[PurePosixPath, Callable[[], bytes]]


def list_files(source: Path) -> Files:
    """The files in a folder, a zip archive or a tar archive, less hidden ones and macOS's extras."""
    read = _folder if source.is_dir() else _zip if source.suffix.lower() == ".zip" else _tar
    try:
        files = {PurePosixPath(name): content for name, content in read(source)}
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        with_markup = source.is_file() and _starts_with_markup(source)
        cause = "it is a web page, saved in place of the download" if with_markup else error
        raise ValueError(f"Needed a folder or a whole zip or tar archive, got {source}: {cause}") from error
    for path in files:
        if path.is_absolute() or ".." in path.parts:
            raise ValueError(f"Needed paths that stay inside the archive, got {path} in {source}")
    return {
        path: content
        for path, content in sorted(files.items())
        if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    }


def _starts_with_markup(source: Path) -> bool:
    with source.open("rb") as file:
        return file.read(256).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


def _folder(source: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    for parent, folders, names in os.walk(source, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        prefix = Path(parent).relative_to(source).as_posix()
        yield from ((f"{prefix}/{name}", Path(parent, name).read_bytes) for name in names)


def _zip(source: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    with zipfile.ZipFile(source) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                yield member.filename.replace("\\", "/"), partial(bytes, archive.read(member))


def _tar(source: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    with tarfile.open(source) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, partial(bytes, file.read())
            elif not member.isdir():
                raise tarfile.TarError(f"{member.name} is a link or a device, not a file")
        # A cut between two members raises nothing, and gzip checks its sum only at the very end.
        archive.fileobj.seek(archive.offset)
        ending = archive.fileobj.read(2**24)
        if len(ending) < tarfile.BLOCKSIZE or any(ending):
            raise EOFError("it is cut short or damaged")
