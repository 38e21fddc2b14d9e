"""RestoreScene: handles bring back a scene that the server has lost, in one step or not at all."""

import asyncio

from nextview_client.errors import InvalidRequest, NotFound
from nextview_client.v1 import planning_pb2 as pb
from nextview_server.services.scenes import SceneService
from nextview_server.state.ledger import Ledger, State
from nextview_server.state.merging import merge
from nextview_server.state.replay import complete, describe_missing, plan_restore
from nextview_server.state.scene import Scene
from nextview_server.state.store import Store
from nextview_server.wire.ledgers import read_ledger, write_ledger
from nextview_server.wire.readings import read_replayed

# Beside twice the observations of a scene: room for its remains, and for a scene from a larger server.
_SPARE_ENTRIES = 16_384


class ReplayService:
    def __init__(self, scenes: Store[Scene], service: SceneService) -> None:
        self._scenes, self._service, self._budget = scenes, service, service.budget
        self._most_entries = 2 * service.budget.observations + _SPARE_ENTRIES

    async def restore_scene(self, request: pb.RestoreSceneRequest, caller: str) -> pb.RestoreSceneReply:
        if (count := max(len(request.offered), len(request.readings))) > self._most_entries:
            raise InvalidRequest(f"readings: {count:,} are over the limit of {self._most_entries:,}")
        if request.readings:
            if request.HasField("ledger"):
                raise InvalidRequest("readings: send them in calls of their own, without a ledger")
            return await self._receive(request, caller)
        offered = await asyncio.to_thread(read_ledger, request.ledger, self._most_entries)
        if offered.held and not (request.HasField("world") or self._scenes.find(request.scene_id)):
            raise NotFound(f"no such scene: it was closed, or {describe_missing(offered.held)}")
        scene = self._scene_of(request, caller)
        async with scene.lock:
            try:
                return await self._merge(request, scene, offered)
            finally:
                self._scenes.resize(request.scene_id, scene, scene.nbytes)

    async def _receive(self, request: pb.RestoreSceneRequest, caller: str) -> pb.RestoreSceneReply:
        readings = await asyncio.to_thread(read_replayed, request.readings)
        scene = self._scene_of(request, caller)
        self._scenes.check_room(request.scene_id, sum(reading.nbytes for reading in readings))
        scene.replay.receive(readings, request.handle_id)
        self._scenes.resize(request.scene_id, scene, scene.nbytes)
        return pb.RestoreSceneReply()

    async def _merge(
        self, request: pb.RestoreSceneRequest, scene: Scene, offered: Ledger
    ) -> pb.RestoreSceneReply:
        replay = scene.replay
        readings = replay.readings | {e.digest: e.reading for e in scene.ledger.held if e.reading}
        if wanted := [digest for digest in request.offered if digest not in readings]:
            return pb.RestoreSceneReply(wanted=wanted)

        self._scenes.check_room(request.scene_id, offered.nbytes)
        plan = await asyncio.to_thread(plan_restore, scene.ledger, offered, replay.waiting, readings)
        if plan.missing and not request.accept_loss:
            replay.waiting = await asyncio.to_thread(merge, replay.waiting, offered)
            raise replay.refusal(request.handle_id, describe_missing(plan.missing))

        if plan.ledger is not scene.ledger or any(e.state is State.LOST for e in plan.ledger.entries):
            scene.commit(await asyncio.to_thread(complete, plan.ledger, readings, scene.epoch, self._budget))
        scene.is_open = True
        replay.release([*offered.entries, *plan.ledger.entries])
        if plan.has_waiting:
            replay.waiting = Ledger()
        ledger = scene.reveal()
        reply = pb.RestoreSceneReply(lost_ids=[e.id for e in ledger.entries if e.state is State.LOST])
        write_ledger(reply.ledger, ledger, scene.epoch)
        return reply

    def _scene_of(self, request: pb.RestoreSceneRequest, caller: str) -> Scene:
        if request.HasField("world"):
            return self._service.find_or_make(request.scene_id, request.world, caller)
        return self._scenes.get(request.scene_id)
