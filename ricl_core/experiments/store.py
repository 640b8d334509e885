"""A folder of records, each named by the identity of its run."""

import hashlib
import json
import os
import re
import warnings
from pathlib import Path
from typing import Any

from .files import set_aside
from .provenance import source_digest
from .records import DamagedRecord, Record, check_model, plain, read_record, write_record


def algorithm(config: dict[str, Any]) -> int:
    """The version of what a run computes. Raise it for the runs that a change alters, so that they are not reused."""
    # `train` gives BFGS a second start. The study on images, which has a dataset, does not call it.
    is_bfgs = config["method"] == "transformer" and config.get("optimiser") == "bfgs"
    return 2 if (is_bfgs and "dataset" not in config) or config["method"] == "vote" else 1


class Store:
    """A run's identity is its config, its engine and the algorithm version."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ValueError(f"output_dir must be a folder that can be written; got {error}.") from error
        if not os.access(self.folder, os.W_OK):
            raise ValueError(f"output_dir must be a folder that can be written; {self.folder} is read-only.")

    def path(self, config: dict[str, Any], engine: str) -> Path:
        identity = json.dumps([plain(config), engine, algorithm(config)], sort_keys=True)
        title = re.sub(r"[^\w-]", "_", f"{config['experiment']}-{config['method']}-seed{config['seed']}")
        return self.folder / f"{title}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"

    def find(self, config: dict[str, Any], engine: str) -> Record | None:
        """This run's record, or None if it has to be computed. A damaged one is named and set aside."""
        path = self.path(config, engine)
        try:
            record = read_record(path)
            if record["config"] != plain(config):
                raise DamagedRecord(f"{path} is damaged: it holds the config of another run.")
            check_model(record, path)
            return record
        except FileNotFoundError:
            return None
        except DamagedRecord as damage:
            set_aside(path, damage)
            return None

    def save(self, record: Record) -> Path:
        """Write a record under its name, and return its path."""
        path = self.path(record["config"], record["provenance"]["engine"])
        write_record(path, record)
        return path

    def warn_of_other_source(self, reused: list[Record]) -> None:
        """Say so if any of the reused records was written by code that differs from this."""
        if count := sum(record["provenance"].get("source") != source_digest() for record in reused):
            message = f"Reusing {count} record(s) in {self.folder} that other source code wrote."
            warnings.warn(f"{message} Set force to compute them again.", stacklevel=3)
