"""Refusing work that cannot fit in memory, before it starts."""

from contextlib import suppress
from pathlib import Path

import psutil
import torch

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def require_memory(needed: int, device: torch.device, **sizes: int) -> None:
    """Raise ValueError, naming the ``sizes`` to lower, if ``device`` has fewer bytes than are ``needed``."""
    limit = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else _host_limit()
    if needed > limit:
        named = ", ".join(f"{name}={size:,}" for name, size in sizes.items())
        raise ValueError(
            f"This run needs about {needed / 1e9:,.1f} GB of memory, and the limit on {device} is "
            f"{limit / 1e9:,.1f} GB ({named}). Use smaller sizes or a larger machine."
        )


def _host_limit() -> int:
    """The machine's memory in bytes, or the limit that a container or Slurm has set on this process."""
    limits = [psutil.virtual_memory().total]
    for line in _MEMBERSHIP.read_text(encoding="utf-8").splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, group = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):  # cgroup 2 and 1
            for folder in (Path(group), *Path(group).parents):  # an outer group's limit binds too
                file = _GROUPS / controller / folder.relative_to("/") / name
                with suppress(OSError, ValueError):  # no such group here, or "max"
                    limits.append(int(file.read_text(encoding="utf-8")))
    return min(limits)
