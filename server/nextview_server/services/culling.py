"""CullHistory, of views that come with the call, of a scene, or of a keyframe set."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace

import numpy as np

from nextview_client.errors import DeadlineExceeded, InvalidRequest
from nextview_client.v1 import culling_pb2 as pb
from nextview_models.culling import Matrix, cull
from nextview_models.culling.cancellation import IsCancelled
from nextview_models.mapping.overlap import overlap_kernel
from nextview_server.services.keyframes import KeyframeService
from nextview_server.services.scenes import SceneService
from nextview_server.serving.batcher import Done
from nextview_server.serving.metrics import Metrics
from nextview_server.serving.task_queue import QUICK_CULL_VIEWS, TaskQueue
from nextview_server.state.draft import Draft
from nextview_server.state.forgetting import let_go
from nextview_server.state.ledger import State
from nextview_server.state.quota import Quota
from nextview_server.wire.culls import data_bytes, read_options, read_views, report_message
from nextview_server.wire.ids import read_ids

_STALLED_UPLOAD_S = 60.0


class CullingService:
    def __init__(
        self,
        scenes: SceneService,
        keyframes: KeyframeService,
        queue: TaskQueue,
        in_progress: Quota,
        metrics: Metrics,
    ) -> None:
        self._scenes, self._keyframes, self._queue = scenes, keyframes, queue
        self._in_progress, self._metrics = in_progress, metrics

    async def cull_history(self, request: pb.CullHistoryRequest, caller: str) -> pb.CullReport:
        source = request.WhichOneof("source")
        if source is None:
            raise InvalidRequest("source: give views, a scene_id or a keyframes_id")
        if source == "views":
            return self._reply(await self._cull_views(request, None, caller))
        if request.HasField("ids") or request.history_ids:
            raise InvalidRequest("ids and history go with views. A scene or a keyframe set has its own")
        cull_state = self._cull_scene if source == "scene_id" else self._keyframes.cull
        return self._reply(await cull_state(request, caller))

    async def upload_and_cull(self, parts: AsyncIterator[pb.CullUpload], caller: str) -> pb.CullReport:
        request = (await anext(parts, pb.CullUpload())).request
        if not request.HasField("views") or request.views.data:
            raise InvalidRequest("an upload starts with a request that has views, with their data left empty")
        read_options(request.options)
        size = data_bytes(request.views)
        with self._in_progress.hold(caller, size):
            return self._reply(await self._cull_views(request, await _receive(parts, size), caller))

    async def _cull_views(
        self, request: pb.CullHistoryRequest, uploaded: np.ndarray | None, caller: str
    ) -> Done[pb.CullReport]:
        options, history = read_options(request.options), read_ids(request.history_ids)
        ids = read_ids(request.ids.ids) if request.HasField("ids") else None
        data_bytes(request.views)

        def work(cancelled: IsCancelled) -> pb.CullReport:
            views = read_views(request.views, uploaded)
            return report_message(
                cull(views, options, ids=ids, history=history, centered=request.centered, cancelled=cancelled)
            )

        return await self._queue.run(work, request.views.count > QUICK_CULL_VIEWS, caller)

    async def _cull_scene(self, request: pb.CullHistoryRequest, caller: str) -> Done[pb.CullReport]:
        options = read_options(request.options)

        async def cull_draft(draft: Draft) -> Done[pb.CullReport]:
            entries = draft.entries(State.HELD, State.CULLED)
            ids = read_ids([entry.id for entry in entries])
            history = read_ids([entry.id for entry in draft.entries(State.CULLED)])

            def work(cancelled: IsCancelled) -> pb.CullReport:
                views = Matrix(overlap_kernel([entry.sample for entry in entries]))
                report = cull(
                    views, options, ids=ids, history=history, centered=request.centered, cancelled=cancelled
                )
                culled = set(report.culled.tolist())
                let_go(draft, [entry for entry in entries if entry.id in culled], State.CULLED)
                return report_message(report)

            return await self._queue.run(work, len(entries) > QUICK_CULL_VIEWS, caller)

        done, state = await self._scenes.edit(request, cull_draft)
        # A copy, as the scene keeps the report for a retry.
        reply = pb.CullReport(scene=state)
        reply.MergeFrom(done.result)
        return replace(done, result=reply)

    def _reply(self, done: Done[pb.CullReport]) -> pb.CullReport:
        reply = done.result
        reply.queue_s, reply.compute_s = done.queue_s, done.compute_s
        self._metrics.culled.inc(len(reply.culled))
        return reply


async def _receive(parts: AsyncIterator[pb.CullUpload], size: int) -> np.ndarray:
    data, filled = np.empty(size, np.uint8), 0
    try:
        while (part := await asyncio.wait_for(anext(parts, None), _STALLED_UPLOAD_S)) is not None:
            piece = np.frombuffer(part.data, np.uint8)
            if filled + len(piece) > size or not part.HasField("data"):
                raise InvalidRequest(
                    f"views.data: after its request, this upload holds {size:,} bytes and no more"
                )
            data[filled : filled + len(piece)] = piece
            filled += len(piece)
    except TimeoutError:
        raise DeadlineExceeded(f"the upload sent nothing for {_STALLED_UPLOAD_S:g} s") from None
    if filled < size:
        raise InvalidRequest(f"views.data: the upload ended after {filled:,} of {size:,} bytes")
    return data
