"""Live keyframe sets."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from nextview_client.errors import InvalidRequest
from nextview_client.v1 import culling_pb2 as pb
from nextview_client.v1.nextview_pb2 import Empty
from nextview_models.culling import LiveKeyframes
from nextview_models.culling.cancellation import IsCancelled
from nextview_server.serving.batcher import Done
from nextview_server.serving.task_queue import QUICK_CULL_VIEWS, TaskQueue
from nextview_server.state.store import Store
from nextview_server.state.writers import Writers
from nextview_server.wire.culls import (
    data_bytes,
    forgotten_message,
    read_features,
    read_forgotten,
    read_options,
    report_message,
)
from nextview_server.wire.ids import read_ids

T = TypeVar("T")


@dataclass(eq=False)
class KeyframeSet:
    live: LiveKeyframes
    centered: bool
    writers: Writers = field(default_factory=Writers)
    lock: threading.Lock = field(default_factory=threading.Lock)
    nbytes: int = 0


class KeyframeService:
    def __init__(self, sets: Store[KeyframeSet], queue: TaskQueue) -> None:
        self._sets, self._queue = sets, queue

    async def open_keyframes(self, request: pb.OpenKeyframesRequest, caller: str) -> Empty:
        known = self._sets.find(request.keyframes_id)
        if known is None or known.writers.starts_over(request.writer):
            live = LiveKeyframes(request.centered, request.mean, read_forgotten(request.forgotten))
            fresh = KeyframeSet(live, request.centered)
            fresh.writers.start(request.writer)
            self._sets.close(request.keyframes_id)
            self._sets.open(request.keyframes_id, fresh, caller)
            self._sets.resize(request.keyframes_id, fresh, live.nbytes)
        elif known.centered != request.centered:
            raise InvalidRequest("centered: this keyframe set is already open with the other choice")
        return Empty()

    async def edit_keyframes(self, request: pb.EditKeyframesRequest, caller: str) -> Empty:
        def edit(live: LiveKeyframes, cancelled: IsCancelled) -> None:
            match request.action:
                case request.ACTION_ADD:
                    live.add(
                        read_ids(request.ids), read_features(request.views), read_ids(request.history_ids)
                    )
                case request.ACTION_UPDATE:
                    live.update(read_ids(request.ids), read_features(request.views))
                case request.ACTION_REMOVE:
                    live.remove(read_ids(request.ids))
                case request.ACTION_ARCHIVE:
                    live.add_archived(read_ids(request.ids))
                case _:
                    raise InvalidRequest("action: expected add, update, remove or archive")

        if request.action in (request.ACTION_ADD, request.ACTION_UPDATE):
            self._sets.check_room(request.keyframes_id, data_bytes(request.views))
        elif request.action == request.ACTION_ARCHIVE:
            self._sets.check_room(request.keyframes_id, read_ids(request.ids).nbytes)
        await self._run(request, edit, caller, edits=True)
        return Empty()

    async def unexplained(self, request: pb.UnexplainedRequest, caller: str) -> pb.UnexplainedReply:
        def ask(live: LiveKeyframes, cancelled: IsCancelled) -> list[float]:
            return live.unexplained(read_features(request.views), cancelled).tolist()

        return pb.UnexplainedReply(unexplained=(await self._run(request, ask, caller, edits=False)).result)

    async def close_keyframes(self, request: pb.CloseKeyframesRequest, caller: str) -> Empty:
        self._sets.close(request.keyframes_id)
        return Empty()

    async def cull(self, request: pb.CullHistoryRequest, caller: str) -> Done[pb.CullReport]:
        options = read_options(request.options)
        if request.centered and not self._sets.get(request.keyframes_id).centered:
            raise InvalidRequest("centered: a keyframe set chooses this when it is opened")

        def cull(live: LiveKeyframes, cancelled: IsCancelled) -> pb.CullReport:
            had_mean, forgotten = bool(live.mean), live.forgotten
            reply = report_message(live.cull(options, cancelled))
            reply.mean = b"" if had_mean else live.mean
            if live.forgotten is not forgotten:
                reply.forgotten.CopyFrom(forgotten_message(live.forgotten))
            return reply

        return await self._run(request, cull, caller, edits=True)

    async def _run(
        self, request: Any, work: Callable[[LiveKeyframes, IsCancelled], T], caller: str, edits: bool
    ) -> Done[T]:
        keyframes = self._sets.get(request.keyframes_id)

        # The edit is counted on the worker, as it may complete after its call has been cancelled.
        def locked(cancelled: IsCancelled) -> T:
            with keyframes.lock:
                keyframes.writers.check(request.writer)
                result = work(keyframes.live, cancelled)
                if edits:
                    keyframes.writers.count(request.writer)
                keyframes.nbytes = keyframes.live.nbytes
                return result

        # The cost can grow with the cube of the alive views, but only linearly with the history.
        done = await self._queue.run(
            locked, max(keyframes.live.alive_count, request.views.count) > QUICK_CULL_VIEWS, caller
        )
        self._sets.resize(request.keyframes_id, keyframes, keyframes.nbytes)
        return done
