"""Choosing where to compute."""

import re
import shutil
import subprocess
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import torch


def resolve_device(device: str | torch.device) -> torch.device:
    """Turn ``auto``, ``cpu``, ``cuda`` or ``cuda:N`` into a device that works. A GPU comes with its index."""
    name, gpus = str(device).strip().lower(), range(torch.cuda.device_count())
    present = ["cpu", "cuda", *(f"cuda:{index}" for index in gpus)] if gpus else ["cpu"]
    if name not in ("auto", *present):
        raise ValueError(
            f"device must be one of {', '.join(['auto', *present])} on this machine, where torch "
            f"{torch.__version__} sees {len(gpus)} CUDA GPUs; got {device!r}."
        )
    if name == "auto" and not gpus and (card := _unseen_card()):
        warn_once(f"Using the CPU, not the {card}, because torch {torch.__version__} was built without CUDA.")
    if name == "cpu" or not gpus:
        return torch.device("cpu")
    current = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
    if name == "auto":
        if (usable := _first_usable(gpus, current)) is not None:
            return torch.device("cuda", usable)
        warn_once(f"Using the CPU, because cuda:{current} cannot run: {_fault(current)}.")
        return torch.device("cpu")
    index = int(name.partition(":")[2] or current)
    if fault := _fault(index):
        raise ValueError(
            f"cuda:{index} cannot run: {fault}. Use device='cpu', or install a torch that suits the card and "
            "its driver."
        )
    return torch.device("cuda", index)


def require_alive(device: torch.device) -> None:
    """Try a card again after a kernel has failed, since some faults leave it unusable until the process ends."""
    _fault.cache_clear()
    resolve_device(device)


def claim_gpu(rank: int) -> None:
    """Make one usable GPU this thread's current one, and a different one for each rank while they last."""
    gpus = [index for index in range(torch.cuda.device_count()) if not _mismatch(index)]
    if gpus and (usable := _first_usable(gpus, rank % len(gpus))) is not None:
        torch.cuda.set_device(usable)


def _first_usable(gpus: Sequence[int], start: int) -> int | None:
    # One at a time, since trying a card takes some of its memory for good.
    return next((index for index in (*gpus[start:], *gpus[:start]) if not _fault(index)), None)


@cache
def _unseen_card() -> str:
    """The name of a card that the driver lists, if this torch has no CUDA, like PyPI's for Windows."""
    if torch.version.cuda or not (lister := shutil.which("nvidia-smi")):
        return ""
    listing = subprocess.run([lister, "-L"], capture_output=True, encoding="utf-8", errors="replace").stdout
    return next(iter(re.findall(r"GPU \d+: (.*) \(UUID", listing)), "")


@cache
def _mismatch(index: int) -> str | None:
    """Why the driver or this build of torch rules a card out. ``device_count`` counts such cards too."""
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's own would repeat ours
            major, minor = torch.cuda.get_device_capability(index)
            built_for = [
                int(digits) for digits in re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
            ]
    except Exception as error:
        return first_line(error)
    if 10 * major + minor < min(built_for, default=0):
        return f"it is sm_{major}{minor}, and torch {torch.__version__} needs sm_{min(built_for)} or later"
    return None


@cache
def _fault(index: int) -> str | None:
    """Why a card cannot run, or None once it has multiplied two matrices."""
    if mismatch := _mismatch(index):
        return mismatch
    try:
        ones = torch.ones(2, 2, dtype=torch.float64, device=f"cuda:{index}")
        (ones @ ones).cpu()
    except Exception as error:
        return first_line(error)
    return None


def first_line(error: Exception) -> str:
    """An error in brief. CUDA's and Triton's run to many lines."""
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0].rstrip(".: ")


@cache
def warn_once(message: str) -> None:
    """Python's own filter forgets what it has shown whenever any code changes the filters."""
    warnings.warn(message, RuntimeWarning, stacklevel=3)


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn TF32 off for a while: its 10-bit mantissa is too coarse for a polynomial of degree 3ᴸ."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "ieee"
    try:
        yield
    finally:
        matmul.fp32_precision = before


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Give torch this many threads for a while."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def threads_for_table(cells: int) -> AbstractContextManager[None]:
    """A small table gets one of torch's threads. More would wait milliseconds for NumPy's, which spin when idle."""
    return torch_threads(1 if cells < 2_000_000 else torch.get_num_threads())
