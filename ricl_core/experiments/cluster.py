"""Running jobs on a Dask cluster. Records come back to the client, so workers need no shared folder."""

from collections.abc import Callable, Iterator, Sequence
from operator import getitem, methodcaller
from typing import Any
from urllib.parse import urlsplit

from ..extras import require
from ..linear.runtime.devices import claim_gpu
from .batches import Batch, batches, train_together
from .jobs import Job, execute
from .records import Record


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

    def engines(self, jobs: Sequence[Job]) -> list[str]:
        workers = list(self.client.nthreads())
        return self.client.gather([self._submit(workers, methodcaller("engine"), job) for job in jobs])

    def outcomes(self, jobs: Batch, engines: Sequence[str]) -> Iterator[tuple[int, Record | Exception]]:
        workers = list(self.client.nthreads())
        futures: dict[Any, int] = {}
        for batch in batches(jobs, engines, len(workers)):
            if len(batch) > 1:
                trained = self._submit(workers, train_together, batch)
                batch = {index: self.client.submit(getitem, trained, index) for index in batch}
            futures |= {self._submit(workers, execute, job): index for index, job in batch.items()}
        for future in self._dask.as_completed(futures, loop=self.client.loop):
            try:
                yield futures[future], future.result()
            except Exception as error:
                yield futures[future], error
            future.release()  # or Dask would compute it again when its worker dies

    def _submit(self, workers: list[str], work: Callable[[Any], Any], argument: Any) -> Any:
        return self.client.submit(_on_own_gpu, workers, work, argument, pure=False)


def rank_on_host(worker: str, workers: list[str]) -> int:
    """A worker's number among those of its host, from zero, so that each can take a GPU of its own."""
    return sum(other < worker and urlsplit(other).hostname == urlsplit(worker).hostname for other in workers)


def _on_own_gpu(workers: list[str], work: Callable[[Any], Any], argument: Any) -> Any:
    claim_gpu(rank_on_host(require("distributed", "cluster").get_worker().address, workers))
    return work(argument)
