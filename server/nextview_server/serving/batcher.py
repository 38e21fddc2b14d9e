"""A bounded, fair queue in front of one worker thread. It has no timer, and knows nothing of gRPC.

Whenever the worker is free it gets whatever is waiting, taken from each caller in turn. So a lone call
starts at once, and calls that arrive while the worker is busy share its next batch. All but `_work` runs
on the event loop.
"""

import asyncio
import concurrent.futures
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from nextview_client.errors import Overloaded, Unavailable

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Capacity:
    waiting: int  # items in the queue
    batch: int = 1  # items in a batch
    batch_weight: int = 1  # their total weight; a heavier item goes alone


@dataclass(frozen=True)
class Done(Generic[Result]):
    result: Result
    queue_s: float
    compute_s: float
    batch_size: int


@dataclass(frozen=True, eq=False)
class _Job:
    item: Any
    weight: int
    queued_at: float
    future: asyncio.Future


class Batcher(Generic[Item, Result]):
    """`work` gives a result or an exception for each item. If it raises, the worker is dead."""

    def __init__(
        self,
        name: str,
        work: Callable[[list[Item]], Sequence[Result | Exception]],
        capacity: Capacity,
        on_death: Callable[[BaseException], None],
    ) -> None:
        self.name, self.waiting, self.alive = name, 0, True
        self._run_batch, self._capacity, self._on_death = work, capacity, on_death
        self._loop, self._busy = asyncio.get_running_loop(), False
        self._lines: dict[Hashable, deque[_Job]] = {}  # in the order of their next turn
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=f"nextview-{name}", daemon=True)
        self._thread.start()

    async def submit(self, item: Item, caller: Hashable, weight: int = 1) -> Done[Result]:
        """A call that is cancelled while it waits, as gRPC does at its deadline, leaves the queue."""
        if not self.alive:
            raise self._unavailable()
        if self.waiting >= self._capacity.waiting:
            self._make_room(caller)
        job = _Job(item, weight, time.perf_counter(), self._loop.create_future())
        self._lines.setdefault(caller, deque()).append(job)
        self.waiting += 1
        self._dispatch()
        try:
            return await job.future
        except asyncio.CancelledError:
            if job in self._lines.get(caller, ()):
                self._remove(caller, job)
            raise

    async def between_batches(self, task: Callable[[], object]) -> None:
        """Runs `task` on the worker's thread."""
        outcome: concurrent.futures.Future[None] = concurrent.futures.Future()

        def run() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    task()
                    outcome.set_result(None)
                except Exception as error:
                    outcome.set_exception(error)

        if not self.alive:
            raise self._unavailable()
        self._tasks.put(run)
        await asyncio.wrap_future(outcome)

    async def close(self) -> None:
        """Waits for the batch in progress."""
        self.alive = False
        self._tasks.put(None)
        await asyncio.to_thread(self._thread.join)

    def _make_room(self, caller: Hashable) -> None:
        """A full queue turns away whoever has most in it, so that a greedy caller shuts out only itself."""
        greediest = max(self._lines, key=lambda other: len(self._lines[other]))
        refusal = Overloaded(f"the {self.name} queue is full, with {self.waiting} calls waiting")
        if len(self._lines[greediest]) <= len(self._lines.get(caller, ())) + 1:
            raise refusal
        newest = self._lines[greediest][-1]
        self._remove(greediest, newest)
        _settle(newest, refusal)

    def _remove(self, caller: Hashable, job: _Job) -> None:
        self._lines[caller].remove(job)
        self.waiting -= 1
        if not self._lines[caller]:
            del self._lines[caller]

    def _dispatch(self) -> None:
        if self._busy or not self.alive:
            return
        batch: list[_Job] = []
        weight = 0
        while self._lines and len(batch) < self._capacity.batch:
            caller = next(iter(self._lines))
            job = self._lines[caller][0]
            if batch and weight + job.weight > self._capacity.batch_weight:
                break
            self._lines[caller] = self._lines.pop(caller)
            self._remove(caller, job)
            if not job.future.cancelled():
                batch.append(job)
                weight += job.weight
        if batch:
            self._busy = True
            self._tasks.put(lambda: self._compute(batch))

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
            del task  # or an idle worker would keep its last batch in memory

    def _compute(self, batch: list[_Job]) -> None:
        started = time.perf_counter()
        try:
            outcomes = list(zip(batch, self._run_batch([job.item for job in batch]), strict=True))
        except BaseException as error:
            self._loop.call_soon_threadsafe(self._die, batch, error)
        else:
            self._loop.call_soon_threadsafe(self._deliver, outcomes, started, time.perf_counter() - started)

    def _deliver(
        self, outcomes: list[tuple[_Job, Result | Exception]], started: float, compute_s: float
    ) -> None:
        self._busy = False
        self._dispatch()
        for job, result in outcomes:
            failed = isinstance(result, Exception)
            _settle(
                job, result if failed else Done(result, started - job.queued_at, compute_s, len(outcomes))
            )

    def _die(self, batch: list[_Job], error: BaseException) -> None:
        self.alive = False
        for job in (*batch, *(job for line in self._lines.values() for job in line)):
            _settle(job, self._unavailable())
        self._lines, self.waiting = {}, 0
        self._on_death(error)

    def _unavailable(self) -> Unavailable:
        return Unavailable(f"the {self.name} worker has stopped, and the server needs a restart")


def _settle(job: _Job, outcome: object) -> None:
    if job.future.done():
        return
    if isinstance(outcome, Exception):
        job.future.set_exception(outcome)
    else:
        job.future.set_result(outcome)
