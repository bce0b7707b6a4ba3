"""Runs one job on many items, here or elsewhere, and hands back the results in the items' order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from rotorwatch.errors import RotorwatchError
from rotorwatch.fleet.work import Failed, WorkerLost, Workers

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Enough that one long log leaves no worker idle, and few enough that memory stays flat.
_AHEAD_PER_WORKER = 16


@dataclass(frozen=True)
class Place:
    """Where to work: on a Dask scheduler's cluster, or else in so many processes of our own."""

    processes: int = 0  # 0 is this process itself
    cluster: str | None = None


@dataclass(frozen=True)
class _Guarded(Generic[Item, Outcome]):
    job: Callable[[Item], Outcome]

    def __call__(self, item: Item) -> Outcome | Failed:
        try:
            return self.job(item)
        except RotorwatchError as error:
            # Its traceback would keep the whole log in memory.
            return Failed(type(error)(*error.args))
        except MemoryError:
            return Failed(RotorwatchError("there is not enough memory for it"))
        except Exception as error:
            what = f"{type(error).__name__}: {error}"[:300]
            return Failed(RotorwatchError(f"hit a bug in Rotorwatch ({what}); please report it"))


def in_order(
    job: Callable[[Item], Outcome],
    items: Iterable[Item],
    place: Place,
    ahead_per_worker: int = _AHEAD_PER_WORKER,
) -> Generator[tuple[Item, Outcome | Failed], None, None]:
    """Whatever goes wrong with an item costs that item alone. The job must survive pickling.

    Closing the generator ends the workers.
    """
    guarded, remaining = _Guarded(job), iter(items)
    with _open(guarded, place) as workers:
        if workers is None:
            yield from ((item, guarded(item)) for item in remaining)
            return
        started: deque[tuple[Item, Callable[[], Any]]] = deque()
        while True:
            room = max(0, ahead_per_worker * workers.count - len(started))
            started.extend((item, workers.submit(item)) for item in islice(remaining, room))
            if not started:
                return
            item, wait = started.popleft()
            try:
                outcome = wait()
            except WorkerLost:
                outcome = _retry_alone(workers, item, [other for _, other in started])
            yield item, outcome


def _retry_alone(workers: Workers, item: object, others: list[Callable[[], Any]]) -> Any:
    """The item may be innocent: another can have taken the memory, or the worker with it."""
    for wait in others:
        with suppress(WorkerLost):
            wait()
    try:
        return workers.submit(item)()
    except WorkerLost as loss:
        cause = f"its worker died twice ({loss}); it may need more memory than there is"
        return Failed(RotorwatchError(cause))


def _open(job: Callable[[Any], Any], place: Place) -> AbstractContextManager[Workers | None]:
    if place.cluster:
        from rotorwatch.fleet.cluster import ClusterWorkers

        return closing(ClusterWorkers(job, place.cluster))
    if place.processes:
        from rotorwatch.fleet.processes import ProcessWorkers

        return closing(ProcessWorkers(job, place.processes))
    return nullcontext()
