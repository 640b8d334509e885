"""Fetching a data set's archive, safely against dropped connections and kills."""

from pathlib import Path

import pooch
from filelock import FileLock


def download(url: str, md5: str, folder: Path) -> Path:
    """The archive at ``url``, fetched into ``folder`` unless it is there. A failed try is repeated twice."""
    base, _, name = url.rpartition("/")
    unfinished = folder / ".download"  # hidden, so that what a killed download leaves is not taken for data
    try:
        unfinished.mkdir(parents=True, exist_ok=True)
        with FileLock(unfinished / "lock"):
            for leftover in unfinished.glob("tmp*"):
                leftover.unlink()
            if not (folder / name).is_file():  # another process may have fetched it while this one waited
                server = pooch.create(unfinished, base, registry={name: f"md5:{md5}"}, retry_if_failed=2)
                fetched = Path(server.fetch(name, progressbar=True))
                # Pooch's temporary file is its owner's alone. Whoever may read the folder may read the archive.
                fetched.chmod(folder.stat().st_mode & 0o644)
                fetched.replace(folder / name)
    except OSError as error:
        raise ValueError(f"Could not download {url} ({error}). Fetch it and set data_dir.") from error
    return folder / name
