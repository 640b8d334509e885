"""Running jobs on a Dask cluster. Records come back to the client, so workers need no shared folder."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from ..extras import require
from ..linear.runtime.devices import claim_gpu

Results = Iterator[tuple[int, Callable[[], Any]]]


class Cluster:
    """The workers of the scheduler at an address such as ``tcp://host:8786``. Dask moves a dead worker's job."""

    def __init__(self, scheduler: str) -> None:
        self._dask = require("distributed", "cluster")
        try:
            self.client = self._dask.Client(scheduler, set_as_default=False)
        except OSError as error:
            raise ValueError(f"scheduler must be a running Dask scheduler's address; {error}.") from error
        if not self.client.nthreads():
            print("The scheduler has no workers yet. Waiting for one.")
            self.client.wait_for_workers(1)

    def results(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Results:
        """As each item's work ends: its index, and a function that gives the result or raises the error."""
        submit = partial(self.client.submit, _on_own_gpu, list(self.client.nthreads()), work, pure=False)
        futures = {submit(item): index for index, item in enumerate(items)}
        for future in self._dask.as_completed(futures, loop=self.client.loop):
            yield futures[future], future.result
            future.release()  # or Dask would compute it again when its worker dies


def rank_on_host(worker: str, workers: list[str]) -> int:
    """A worker's number among those of its host, from zero, so that each can take a GPU of its own."""
    return sum(other < worker and urlsplit(other).hostname == urlsplit(worker).hostname for other in workers)


def _on_own_gpu(workers: list[str], work: Callable[[Any], Any], argument: Any) -> Any:
    claim_gpu(rank_on_host(require("distributed", "cluster").get_worker().address, workers))
    return work(argument)
