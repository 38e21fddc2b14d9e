"""Workers for long tasks, such as culls and meshes, so that they delay neither scoring nor health checks."""

import threading
import traceback
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from nextview_models.culling.cancellation import IsCancelled
from nextview_server.serving.batcher import Batcher, Capacity, Done
from nextview_server.serving.metrics import Metrics

T = TypeVar("T")
_Task = Callable[[], Any]

QUICK_CULL_VIEWS = 1500
_WAITING = 64


class TaskQueue:
    """Two lanes, so that a robot's live step does not wait for someone's 10,000 views."""

    def __init__(self, name: str, metrics: Metrics, on_death: Callable[[BaseException], None]) -> None:
        self._name, self._metrics = name, metrics
        self.lanes: list[Batcher[_Task, Any]] = [
            Batcher(lane, _run_each, Capacity(_WAITING), on_death) for lane in (name, f"large {name}")
        ]
        metrics.waiting.labels(name).set_function(lambda: sum(lane.waiting for lane in self.lanes))

    async def run(self, work: Callable[[IsCancelled], T], large: bool, caller: Hashable) -> Done[T]:
        """`work` polls its argument, which turns true once the call is cancelled or past its deadline."""
        abandoned = threading.Event()
        try:
            done = await self.lanes[large].submit(lambda: work(abandoned.is_set), caller)
        finally:
            abandoned.set()
        self._metrics.count_work(self._name, done.queue_s, done.compute_s)
        return done


def _run_each(tasks: list[_Task]) -> list[Any]:
    (task,) = tasks
    try:
        return [task()]
    except Exception as error:
        # The frames of a failed cull hold its matrices, and would until the next garbage collection.
        traceback.clear_frames(error.__traceback__)
        return [error]
