"""Opening scenes, observing, and loop closure."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from nextview_client.codec import F64, pack
from nextview_client.errors import InvalidRequest, NotFound, Overloaded
from nextview_client.thinning import MODEL_PIXELS
from nextview_client.v1 import nextview_pb2
from nextview_client.v1 import planning_pb2 as pb
from nextview_server.serving.metrics import Metrics
from nextview_server.settings import MIB, Settings
from nextview_server.state import edits
from nextview_server.state.draft import Draft
from nextview_server.state.forgetting import Budget, thin
from nextview_server.state.ledger import Ledger, State
from nextview_server.state.replay import Replay
from nextview_server.state.scene import LastEdit, Scene
from nextview_server.state.store import Store
from nextview_server.wire.ids import MAX_IDS, read_ids
from nextview_server.wire.ledgers import read_edit_id, write_changes
from nextview_server.wire.poses import read_sound_table, read_up
from nextview_server.wire.readings import read_observed

T = TypeVar("T")

_DOWNLOAD_BYTES = 2 * MIB
_NOT_RESTORED = "the server has lost this scene, and the processes that observed it have not brought it back"


class SceneService:
    def __init__(self, scenes: Store[Scene], settings: Settings, metrics: Metrics) -> None:
        self._scenes, self._metrics = scenes, metrics
        self.budget = Budget(settings.scene_budget_mb * MIB, settings.max_observations)

    async def open_scene(self, request: pb.OpenSceneRequest, caller: str) -> pb.SceneState:
        scene = self.find_or_make(request.scene_id, request.world, caller)
        scene.is_open = True
        return state_message(scene, scene.reveal(), request.handle)

    async def observe(self, request: pb.ObserveRequest, caller: str) -> pb.SceneState:
        scene = self._opened(request)
        if len(request.observations) != 1 and (request.handle.id or request.digest):
            raise InvalidRequest("observations: a call with a handle or a digest has exactly one")
        read = functools.partial(read_observed, digest=request.digest)
        readings = await self.decode(read, request.observations, scene.checked)

        async def observe(draft: Draft) -> list[int]:
            if _is_repeated(draft):
                return []
            new, dropped = 0, []
            for message, reading in zip(request.observations, readings, strict=True):
                if draft.edit or not scene.has_dropped(message.id, reading.digest):
                    new += edits.observe(draft, message.id, reading)
            if not self.budget.holds(draft.entries(State.HELD)):
                dropped = await asyncio.to_thread(thin, draft, self.budget)
            self._check_room(request.scene_id, scene, draft.nbytes)
            scene.note_drops(dropped)
            self._metrics.observations.inc(new)
            self._metrics.dropped.inc(len(dropped))
            return [entry.id for entry in dropped]

        dropped_ids, state = await self.edit(request, observe)
        state.dropped_ids.extend(dropped_ids)
        return state

    async def revise_scene(self, request: pb.ReviseSceneRequest, caller: str) -> pb.SceneState:
        ids, removed = read_ids(request.corrected.ids).tolist(), read_ids(request.removed_ids).tolist()
        poses = read_sound_table("world_from_sensors", request.corrected.world_from_sensors, MAX_IDS)
        if len(poses) != len(ids) or len(set(ids)) != len(ids):
            raise InvalidRequest(f"ids: expected {len(poses)} distinct ids, one for each corrected pose")
        corrected = {id: pose.copy() for id, pose in zip(ids, poses, strict=True)}

        async def revise(draft: Draft) -> None:
            if not _is_repeated(draft):
                await asyncio.to_thread(edits.revise, draft, corrected, removed)

        return (await self.edit(request, revise))[1]

    async def describe_scene(self, request: pb.DescribeSceneRequest, caller: str) -> pb.SceneState:
        scene = self.readable(request)
        state = state_message(scene, scene.ledger, request.handle)
        state.world.CopyFrom(pb.World(up=scene.up.tolist(), skip_convention_checks=not scene.checked))
        held = scene.ledger.held
        state.contents.ids.extend(entry.id for entry in held)
        state.contents.world_from_sensors = pack(np.array([entry.world_from_sensor for entry in held]), F64)
        asked, nbytes = set(request.digests[:MAX_IDS]), 0
        for reading in (entry.reading for entry in held):
            if reading and reading.digest in asked and nbytes < _DOWNLOAD_BYTES:
                asked.remove(reading.digest)
                nbytes += state.readings.add(digest=reading.digest, observation=reading.message).ByteSize()
        return state

    async def abandon_edit(self, request: pb.AbandonEditRequest, caller: str) -> pb.SceneState:
        scene = self._opened(request)
        if (edit := read_edit_id(request.handle)) is None:
            raise InvalidRequest("handle: it must name the edit to abandon")
        async with scene.lock:
            scene.abandon(edit)
            self._scenes.resize(request.scene_id, scene, scene.nbytes)
            return state_message(scene, scene.reveal(), request.handle)

    async def close_scene(self, request: pb.CloseSceneRequest, caller: str) -> nextview_pb2.Empty:
        self._scenes.close(request.scene_id)
        return nextview_pb2.Empty()

    def find_or_make(self, id: str, world: pb.World, caller: str) -> Scene:
        up = read_up(world)
        if (scene := self._scenes.find(id)) is None:
            scene = Scene(up, not world.skip_convention_checks, cache_key=object())
            self._scenes.open(id, scene, caller)
        elif not np.allclose(scene.up, up):
            raise InvalidRequest("up: this scene is already open with another up direction")
        return scene

    def readable(self, request: Any) -> Scene:
        """The request's scene, to answer it from. Take its ledger before the next await."""
        scene = self._opened(request)
        scene.reveal()
        return scene

    async def edit(self, request: Any, change: Callable[[Draft], Awaitable[T]]) -> tuple[T, pb.SceneState]:
        """Commits what `change` does to a draft. A retry gets the first try's result."""
        scene, edit = self._opened(request), read_edit_id(request.handle)
        async with scene.lock:
            last = scene.last_edit(request.handle.id)
            if edit is None or last is None or edit > last.id:
                draft = Draft(scene.ledger, scene.epoch, edit)
                reply = await change(draft)
                scene.commit(draft.finish(), LastEdit(edit, type(request), reply) if edit else None)
                self._scenes.resize(request.scene_id, scene, scene.nbytes)
            elif edit == last.id and last.request_type is type(request):
                reply = last.reply
            else:
                raise InvalidRequest(
                    "handle.edit: this edit has been abandoned, or a later one has been made"
                )
            return reply, state_message(scene, scene.reveal(to=edit), request.handle)

    async def decode(
        self,
        read: Callable[[Sequence[pb.Observation], bool], T],
        messages: Sequence[pb.Observation],
        checked: bool,
    ) -> T:
        """One thinned image takes less time than a hop to a thread. Anything larger leaves the event loop."""
        if len(messages) > self.budget.observations:
            raise InvalidRequest(
                f"observations: {len(messages):,} are over the limit of {self.budget.observations:,} a call"
            )
        if (
            len(messages) == 1
            and 0 < (camera := messages[0].depth.camera).width * camera.height < 3 * MODEL_PIXELS
        ):
            return read(messages, checked)
        return await asyncio.to_thread(read, messages, checked)

    def _opened(self, request: Any) -> Scene:
        """The request's scene, if it has all that the caller has known."""
        scene, handle = self._scenes.get(request.scene_id), request.handle
        if not scene.is_open:
            is_attaching = handle.id and not handle.epoch
            raise scene.replay.refusal(handle.id, _NOT_RESTORED) if is_attaching else NotFound(_NOT_RESTORED)
        if handle.epoch not in (0, scene.epoch):
            raise NotFound("the server has lost this scene since the handle's last call: restore it")
        return scene

    def _check_room(self, id: str, scene: Scene, ledger_bytes: int) -> None:
        """A replay that nobody has finished gives way to an edit. Its sender can start it again."""
        try:
            self._scenes.check_room(id, ledger_bytes - scene.ledger.nbytes)
        except Overloaded:
            scene.replay = Replay()
            self._scenes.resize(id, scene, scene.nbytes)
            self._scenes.check_room(id, ledger_bytes - scene.ledger.nbytes)


def state_message(scene: Scene, ledger: Ledger, handle: pb.Handle) -> pb.SceneState:
    state = pb.SceneState()
    write_changes(state, ledger, scene.epoch, handle)
    return state


def _is_repeated(draft: Draft) -> bool:
    """Whether the edit was made before a restart, and has come back in another handle's ledger."""
    return draft.edit is not None and draft.base.includes(draft.edit)
