"""Opening scenes, observing, and loop closure."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import numpy as np

from nextview_client.codec import F64, pack
from nextview_client.errors import InvalidRequest
from nextview_client.thinning import MODEL_PIXELS
from nextview_client.v1 import nextview_pb2
from nextview_client.v1 import planning_pb2 as pb
from nextview_server.serving.metrics import Metrics
from nextview_server.settings import MIB, Settings
from nextview_server.state.scene import Budget, Held, Scene, size_of, without
from nextview_server.state.store import Store
from nextview_server.wire.ids import MAX_IDS, read_ids
from nextview_server.wire.observations import read_observations
from nextview_server.wire.poses import read_sound_table, read_up


class SceneService:
    def __init__(self, scenes: Store[Scene], settings: Settings, metrics: Metrics) -> None:
        self._scenes, self._metrics = scenes, metrics
        self._budget = Budget(settings.scene_budget_mb * MIB, settings.max_observations)

    async def open_scene(self, request: pb.OpenSceneRequest, caller: str) -> pb.SceneState:
        up, writer = read_up(request.world), request.writer
        if request.revision >> 62:
            raise InvalidRequest(f"revision: {request.revision} is not one that a scene can have reached")
        if (scene := self._scenes.find(request.scene_id)) is None:
            scene = Scene(up, not request.world.skip_convention_checks, cache_key=object())
            self._scenes.open(request.scene_id, scene, caller)
        elif not np.allclose(scene.up, up):
            raise InvalidRequest("up: this scene is already open with another up direction")
        async with scene.lock:
            if scene.writers.starts_over(writer):
                scene.writers.start(writer, request.replay_edits)
                if scene.contents:
                    scene.rewrite(
                        {id: held for id, held in scene.contents.items() if held.writer != writer.id}
                    )
                scene.note_dropped(request.dropped_span[:2])
                scene.revision = max(scene.revision, request.revision)
                self._scenes.resize(request.scene_id, scene, scene.nbytes)
        return pb.SceneState(revision=scene.revision)

    async def observe(self, request: pb.ObserveRequest, caller: str) -> pb.SceneState:
        observations = await self.decode(request.observations, self._scenes.get(request.scene_id).checked)
        async with self.editing(request) as scene:
            new = scene.unseen(observations, request.writer.id)
            dropped: list[int] = []
            if self._budget.holds(len(scene.contents) + len(new), scene.nbytes + size_of(new.values())):
                self._scenes.check_room(request.scene_id, size_of(new.values()))
                scene.append(new)
                scene.revision += bool(new) and not scene.writers.is_replaying(request.writer)
            else:
                contents = scene.contents | new
                dropped = await asyncio.to_thread(self._budget.surplus, contents)
                self._scenes.check_room(
                    request.scene_id, size_of(without(contents, dropped).values()) - scene.nbytes
                )
                scene.rewrite(contents, dropped)
                self._metrics.dropped.inc(len(dropped))
        self._metrics.observations.inc(len(new))
        return state_message(scene, request, dropped)

    async def revise_scene(self, request: pb.ReviseSceneRequest, caller: str) -> pb.SceneState:
        ids, removed = read_ids(request.corrected.ids).tolist(), read_ids(request.removed_ids).tolist()
        poses = read_sound_table("world_from_sensors", request.corrected.world_from_sensors, MAX_IDS)
        if len(poses) != len(ids) or len(set(ids)) != len(ids):
            raise InvalidRequest(f"ids: expected {len(poses)} distinct ids, one for each corrected pose")
        corrected = {id: pose.copy() for id, pose in zip(ids, poses, strict=True)}
        async with self.editing(request) as scene:
            if corrected or removed:
                scene.rewrite(scene.revised(corrected, removed))
        return state_message(scene, request)

    async def describe_scene(self, request: pb.DescribeSceneRequest, caller: str) -> pb.SceneState:
        scene = self.readable(request)
        world = pb.World(up=scene.up.tolist(), skip_convention_checks=not scene.checked)
        return pb.SceneState(revision=scene.revision, world=world, contents=_contents_message(scene))

    async def close_scene(self, request: pb.CloseSceneRequest, caller: str) -> nextview_pb2.Empty:
        self._scenes.close(request.scene_id)
        return nextview_pb2.Empty()

    def readable(self, request: Any) -> Scene:
        """The request's scene, if it holds all that it should."""
        scene = self._scenes.get(request.scene_id)
        scene.writers.check(request.writer)
        scene.writers.check_complete()
        return scene

    @asynccontextmanager
    async def editing(self, request: Any) -> AsyncIterator[Scene]:
        """The request's scene, locked. The block changes it after its last await, or not at all."""
        scene = self._scenes.get(request.scene_id)
        async with scene.lock:
            scene.writers.check(request.writer)
            yield scene
            scene.writers.count(request.writer)
            self._scenes.resize(request.scene_id, scene, scene.nbytes)

    async def decode(self, messages: Sequence[pb.Observation], checked: bool) -> list[tuple[int, Held]]:
        """One thinned image takes less time than a hop to a thread. Anything larger leaves the event loop."""
        if len(messages) > self._budget.observations:
            raise InvalidRequest(
                f"observations: {len(messages):,} are over the limit of {self._budget.observations:,} a call"
            )
        if (
            len(messages) == 1
            and 0 < (camera := messages[0].depth.camera).width * camera.height < 3 * MODEL_PIXELS
        ):
            return read_observations(messages, checked)
        return await asyncio.to_thread(read_observations, messages, checked)


def state_message(scene: Scene, request: Any, dropped: Iterable[int] = ()) -> pb.SceneState:
    state = pb.SceneState(revision=scene.revision, dropped_ids=dropped)
    if request.HasField("known_revision") and request.known_revision < scene.rewritten_at:
        state.contents.CopyFrom(_contents_message(scene))
        state.dropped_span.extend(scene.dropped_span)
    return state


def _contents_message(scene: Scene) -> pb.ObservationPoses:
    poses = np.array([record.world_from_sensor for record in scene.records])
    return pb.ObservationPoses(ids=list(scene.contents), world_from_sensors=pack(poses, F64))
