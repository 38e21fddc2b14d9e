"""The planner in use behind its batch queue, and its replacement without a failed call."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, Protocol

from grpc import StatusCode

from nextview_models.planning.query import Answer, Query
from nextview_server.serving.batcher import Batcher, Capacity, Done
from nextview_server.serving.metrics import Metrics
from nextview_server.serving.statuses import status_of
from nextview_server.settings import MIB, Settings


class PlannerLike(Protocol):
    """What the server needs of a planner. nextview_models.planning.planner.Planner documents each member."""

    @property
    def info(self) -> Any: ...
    @property
    def cached_bytes(self) -> int: ...
    @property
    def device_bytes(self) -> int: ...
    def warm_up(self) -> None: ...
    def check(self, query: Query) -> None: ...
    def answer(self, queries: Sequence[Query]) -> Sequence[Answer | Exception]: ...
    def forget(self, scene_key: Hashable, /) -> None: ...


async def load_planner(settings: Settings) -> PlannerLike:
    def load() -> PlannerLike:
        import torch

        from nextview_models.planning.planner import Planner

        # torch's threads spin at every operation's end, so one that loses its core to SLAM stalls them all.
        torch.set_num_threads(settings.threads)
        checkpoint = Path(settings.checkpoint) if settings.checkpoint else None
        # A new network draws random weights, which must not move the generator of a program that embeds us.
        with torch.random.fork_rng(devices=[]):
            return Planner(checkpoint, settings.device, settings.cache_mb * MIB)

    return await asyncio.to_thread(load)


class Scorer:
    def __init__(
        self,
        planner: PlannerLike,
        settings: Settings,
        metrics: Metrics,
        on_death: Callable[[BaseException], None],
    ) -> None:
        self.planner, self._metrics = planner, metrics
        capacity = Capacity(settings.max_queue, settings.max_batch, settings.max_batch_candidates)
        self.queue: Batcher[Query, Answer] = Batcher("scoring", self._answer, capacity, on_death)

    async def score(self, query: Query, caller: Hashable) -> Done[Answer]:
        self.planner.check(query)
        rows = len(query.world_from_candidates)
        done = await self.queue.submit(query, caller, rows)
        self._metrics.count_work("scoring", done.queue_s, done.compute_s)
        self._metrics.candidates.inc(rows)
        return done

    async def use(self, planner: PlannerLike) -> None:
        """Warms `planner` up and switches to it between two batches. If that raises, the old one stays."""

        def switch() -> None:
            planner.warm_up()
            self.planner = planner

        await self.queue.between_batches(switch)

    def forget(self, scene_key: Hashable) -> None:
        self.planner.forget(scene_key)

    def _answer(self, queries: list[Query]) -> Sequence[Answer | Exception]:
        self._metrics.batch_size.observe(len(queries))
        answers = self._answer_apart(queries)
        if any(
            isinstance(answer, Exception) and status_of(answer).code is StatusCode.INTERNAL
            for answer in answers
        ):
            # Tells one bad call from a device that has failed for good: this raises, and the worker dies.
            self.planner.warm_up()
        return answers

    def _answer_apart(self, queries: list[Query]) -> Sequence[Answer | Exception]:
        """If a whole batch fails, each of its calls gets a pass of its own."""
        try:
            return self.planner.answer(queries)
        except Exception as error:
            if len(queries) == 1:
                return [error]
        return [self._answer_apart([query])[0] for query in queries]
