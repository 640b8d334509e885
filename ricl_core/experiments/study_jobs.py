"""Any function as a job for a sweep."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from ..linear.engines.engine import Engine


@dataclass(frozen=True)
class StudyJob:
    """A job that calls ``study(config, device)``, which returns ``metrics`` and any other keys for the record.

    ``runs_on`` is the engine's name, which is part of the record's identity. In it, ``{engine}`` stands for the
    engine that ``train`` would use, and ``{device}`` for ``cpu`` or ``cuda``.
    """

    study: Callable[[dict[str, Any], torch.device], dict[str, Any]]
    config: dict[str, Any]
    device: str = "cpu"
    runs_on: str = "{engine}"

    def engine(self) -> str:
        engine = Engine.choose(self.device)
        return self.runs_on.format(engine=engine.name, device=engine.device.type)

    def run(self) -> dict[str, Any]:
        return self.study(self.config, Engine.choose(self.device).device)
