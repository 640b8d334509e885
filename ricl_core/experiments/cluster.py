"""Running jobs on a Dask cluster. Records come back to the client, so workers need no shared folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import getitem, methodcaller
from typing import Any
from urllib.parse import urlsplit

from ..extras import require
from ..linear.runtime.devices import claim_gpu
from .batches import Batch, batches, train_together
from .jobs import Job, execute
from .records import Record


def _dask() -> Any:
    return require("distributed", "cluster")


class Cluster:
    """The workers of one scheduler. Dask moves a dead worker's job to another."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def engines(self, jobs: Sequence[Job]) -> list[str]:
        if not self._client.nthreads():
            print("The scheduler has no workers yet. Waiting for one.")
        ranks = ranks_on_hosts(self._client.nthreads())
        return self._client.gather([self._submit(ranks, methodcaller("engine"), job) for job in jobs])

    def outcomes(self, jobs: Batch, engines: Sequence[str]) -> Iterator[tuple[int, Record | Exception]]:
        ranks = ranks_on_hosts(self._client.nthreads())
        futures: dict[Any, int] = {}
        for batch in batches(jobs, engines, workers=len(ranks)):
            if len(batch) > 1:
                trained = self._submit(ranks, train_together, batch)
                batch = {index: self._client.submit(getitem, trained, index) for index in batch}
            futures |= {self._submit(ranks, execute, job): index for index, job in batch.items()}
        for future in _dask().as_completed(futures, loop=self._client.loop):
            try:
                yield futures[future], future.result()
            except Exception as error:
                yield futures[future], error
            future.release()  # or Dask would compute it again when its worker dies

    def _submit(self, ranks: dict[str, int], work: Callable[[Any], Any], argument: Any) -> Any:
        return self._client.submit(_on_own_gpu, ranks, work, argument, pure=False)


@contextmanager
def connect(scheduler: str) -> Iterator[Cluster]:
    """Join the cluster at an address such as ``tcp://host:8786``."""
    try:
        client = _dask().Client(scheduler, set_as_default=False)
    except OSError as error:
        raise ValueError(f"scheduler must be the address of a running Dask scheduler; {error}.") from error
    with client:
        yield Cluster(client)


def ranks_on_hosts(addresses: Iterable[str]) -> dict[str, int]:
    """Number the workers of each host from zero, so that each can take a GPU of its own."""
    seen: Counter[str | None] = Counter()
    ranks = {}
    for address in sorted(addresses):
        ranks[address] = seen[urlsplit(address).hostname]
        seen[urlsplit(address).hostname] += 1
    return ranks


def _on_own_gpu(ranks: dict[str, int], work: Callable[[Any], Any], argument: Any) -> Any:
    claim_gpu(ranks.get(_dask().get_worker().address, 0))
    return work(argument)
