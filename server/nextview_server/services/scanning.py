"""FindTarget, Propose, PlanRoute and FuseSurface.

Each runs on a scanning worker. What it needs of the network goes through the scoring queue like any call.
"""

import asyncio
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from nextview_client.codec import F64, pack
from nextview_client.errors import InvalidRequest
from nextview_client.inputs import as_object_label
from nextview_client.v1 import scanning_pb2 as pb
from nextview_models.culling.cancellation import IsCancelled, poll
from nextview_models.planning.query import Answer, Ask, Query
from nextview_models.scanning.finding import find_by_label, find_by_point
from nextview_models.scanning.proposals import propose
from nextview_models.scanning.routes import MAX_ROUTE_POSES, plan_route
from nextview_models.scanning.surface import fuse_surface
from nextview_server.services.scenes import SceneService
from nextview_server.services.scoring import check_conventions, scene_of
from nextview_server.serving.scorer import Scorer
from nextview_server.serving.task_queue import TaskQueue
from nextview_server.state.scene import Scene
from nextview_server.wire import scans
from nextview_server.wire.ledgers import write_changes
from nextview_server.wire.poses import read_point, read_target
from nextview_server.wire.queries import read_query

Reply = TypeVar("Reply", pb.FoundTarget, pb.Proposals, pb.Route, pb.Surface)

_QUICK_ROWS = 4096  # poses times targets


class ScanningService:
    def __init__(self, scenes: SceneService, scorer: Scorer, queue: TaskQueue) -> None:
        self._scenes, self._scorer, self._queue = scenes, scorer, queue

    async def find_target(self, request: pb.FindTargetRequest, caller: str) -> pb.FoundTarget:
        if request.HasField("label") == bool(request.near_m):
            raise InvalidRequest("label: give either a label or near_m, a point on the object")
        scene = self._scenes.readable(request)
        earlier = read_target(request.earlier, "earlier") if request.HasField("earlier") else None
        if request.near_m:
            find = partial(find_by_point, scene.records, scene.up, read_point("near_m", request.near_m))
        else:
            find = partial(find_by_label, scene.records, scene.up, as_object_label("label", request.label))
        return await self._run(lambda _: scans.found_message(find(earlier)), scene, request, caller)

    async def propose(self, request: pb.ProposeRequest, caller: str) -> pb.Proposals:
        bounds, scene = scans.read_bounds(request), await scene_of(request.candidates, self._scenes)
        query, ask = read_query(request.candidates, scene, 1, 1.0, 0), self._asking(caller)
        check_conventions(query, scene)

        def work(cancelled: IsCancelled) -> pb.Proposals:
            poses = propose(ask(cancelled), query, request.count, bounds, request.seed)
            return pb.Proposals(world_from_candidates=pack(poses, F64))

        return await self._run(work, scene, request.candidates, caller, 4 * request.count > _QUICK_ROWS)

    async def plan_route(self, request: pb.PlanRouteRequest, caller: str) -> pb.Route:
        targets, scene = scans.read_route_targets(request), await scene_of(request.candidates, self._scenes)
        request.candidates.target.CopyFrom(request.targets[0])
        query, ask = read_query(request.candidates, scene, 1, 1.0, MAX_ROUTE_POSES), self._asking(caller)
        rows, current_m = len(query.world_from_candidates), query.world_from_current[:3, 3]
        # The frames are likeliest to show the nearest target.
        nearest = min(targets, key=lambda target: math.dist(target.center, current_m))
        check_conventions(replace(query, target=nearest), scene)

        def work(cancelled: IsCancelled) -> pb.Route:
            options = scans.read_route_options(request, targets, rows)
            return scans.route_message(plan_route(ask(cancelled), query, options, cancelled))

        return await self._run(work, scene, request.candidates, caller, rows * len(targets) > _QUICK_ROWS)

    async def fuse_surface(self, request: pb.FuseSurfaceRequest, caller: str) -> pb.Surface:
        scene = self._scenes.readable(request)
        fuse = partial(fuse_surface, scene.records, scene.up, read_target(request.target))
        return await self._run(lambda stop: scans.surface_message(fuse(stop)), scene, request, caller, True)

    async def _run(
        self,
        work: Callable[[IsCancelled], Reply],
        scene: Scene,
        request: Any,
        caller: str,
        large: bool = False,
    ) -> Reply:
        """The reply names the scene as it is now, whatever is observed while `work` runs."""
        ledger = scene.ledger
        reply = (await self._queue.run(work, large, caller)).result
        write_changes(reply, ledger, scene.epoch, request.handle)
        return reply

    def _asking(self, caller: str) -> Callable[[IsCancelled], Ask]:
        loop = asyncio.get_running_loop()

        def ask(cancelled: IsCancelled, query: Query) -> Answer:
            poll(cancelled)
            return asyncio.run_coroutine_threadsafe(self._scorer.score(query, caller), loop).result().result

        return lambda cancelled: partial(ask, cancelled)
