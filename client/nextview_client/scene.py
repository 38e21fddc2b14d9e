"""A scene on the server, and this process's log of what it has put there."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.codec import F64, as_array, as_integers, expect, pack, unpack
from nextview_client.culling import CULL_TIMEOUT_S, CullOptions, CullReport, cull_request, read_report
from nextview_client.inputs import DepthFrame, PointCloud, Target
from nextview_client.intrinsics import Intrinsics
from nextview_client.replay import Call, Replayed, in_batches
from nextview_client.scoring import Scores, ScoringOptions, qh_request, read_scores, score_request
from nextview_client.transport import Transport
from nextview_client.v1 import culling_pb2
from nextview_client.v1 import planning_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

_REPLAY_BATCH = 16


@dataclass(frozen=True)
class Observed:
    id: int  # names the observation in correct_poses, remove and cull_history
    revision: int
    dropped: tuple[int, ...]  # redundant observations that the scene let go, to stay within its budget


class AsyncScene(Replayed):
    """Made by `open_scene` or `attach_scene`. Whoever knows its `id` can use the scene."""

    def __init__(
        self, transport: Transport, opening_deadline: float, world: pb.World, attach_to: str | None = None
    ) -> None:
        super().__init__(transport, opening_deadline, attach_to)
        self.revision = 0  # the newest that this handle has heard of
        self._world, self._attached, self._observes = world, attach_to is not None, False
        self._log: dict[int, pb.Observation] = {}
        self._logged_revision = 0
        self._dropped_span: list[int] = []
        # A second process numbers its observations far from the first one's.
        self._next_id = (1 + secrets.randbits(29)) << 32 if self._attached else 0

    async def observe(
        self,
        depth_m: ArrayLike,
        world_from_camera: ArrayLike,
        camera: Intrinsics,
        *,
        depth_unit_m: float | None = None,
        labels: ArrayLike | None = None,
        id: int | None = None,
        timeout_s: float | None = None,
    ) -> Observed:
        """Adds a depth image. Integer depth needs `depth_unit_m`: 0.001 for millimetres.

        In `labels`, of the image's shape, k > 0 is object k, 0 is anything else, and -1 is the robot itself.
        """
        return await self._observe(
            DepthFrame(depth_m, world_from_camera, camera, depth_unit_m, labels), id, timeout_s
        )

    async def observe_points(
        self,
        points_m: ArrayLike,
        world_from_sensor: ArrayLike,
        *,
        labels: ArrayLike | None = None,
        id: int | None = None,
        timeout_s: float | None = None,
    ) -> Observed:
        """Adds (n, 3) points of the sensor's frame, all seen from that pose. `labels` has one a point."""
        return await self._observe(PointCloud(points_m, world_from_sensor, labels), id, timeout_s)

    async def correct_poses(
        self,
        world_from_sensors: Mapping[int, ArrayLike],
        *,
        remove: Iterable[int] = (),
        timeout_s: float | None = None,
    ) -> None:
        """Applies a loop closure in one step: new poses by observation id, and ids to remove."""
        corrected = expect("world_from_sensors", world_from_sensors, Mapping)  # type: ignore[type-abstract]
        poses = as_array("world_from_sensors", list(corrected.values()), (None, 4, 4))
        request = pb.ReviseSceneRequest(scene_id=self.id, removed_ids=as_integers("remove", remove).tolist())
        request.corrected.ids.extend(as_integers("ids", list(corrected)).tolist())
        request.corrected.world_from_sensors = pack(poses, F64)
        await self._edit(
            lambda: self._call("ReviseScene", request), self._follow, self._transport.deadline(timeout_s)
        )

    async def remove(self, ids: Iterable[int], *, timeout_s: float | None = None) -> None:
        """Removes observations, as if they had never been made."""
        await self.correct_poses({}, remove=ids, timeout_s=timeout_s)

    async def observation_poses(self, *, timeout_s: float | None = None) -> dict[int, np.ndarray]:
        """The world-from-sensor pose of each observation that the scene holds, by id, oldest first."""
        call = Call("DescribeScene", pb.DescribeSceneRequest(scene_id=self.id))
        state = await self._read(call, self._transport.deadline(timeout_s))
        self.revision = state.revision
        return _poses_by_id(state.contents)

    async def score_candidates(
        self,
        target: Target,
        poses: ArrayLike,
        mask: ArrayLike | None = None,
        *,
        timeout_s: float | None = None,
        **options: "Unpack[ScoringOptions]",
    ) -> Scores:
        """How much each of the (N, 4, 4) poses would improve the target. True in `mask` means usable."""
        request = score_request(target, poses, mask, options)
        request.scene_id = self.id
        return await self._score(Call("ScoreCandidates", request), timeout_s)

    async def evaluate_qh(
        self,
        target: Target,
        poses: ArrayLike,
        mask: ArrayLike | None = None,
        *,
        horizon: int,
        discount: float = 1.0,
        timeout_s: float | None = None,
        **options: "Unpack[ScoringOptions]",
    ) -> Scores:
        """What each pose is worth as the first of `horizon` moves, in `q`."""
        request = qh_request(target, poses, mask, horizon, discount, options)
        request.candidates.scene_id = self.id
        return await self._score(Call("EvaluateQH", request), timeout_s)

    async def cull_history(
        self, *, timeout_s: float | None = None, **options: "Unpack[CullOptions]"
    ) -> CullReport:
        """Removes the observations that the others explain, by the overlap of what they saw."""
        request = cull_request(options)
        request.scene_id = self.id

        def log(reply: culling_pb2.CullReport) -> CullReport:
            self._follow(reply.scene)
            return read_report(reply)

        deadline = self._transport.deadline(timeout_s, CULL_TIMEOUT_S)
        return await self._edit(lambda: self._call("CullHistory", request), log, deadline)

    async def _open(self, deadline: float) -> None:
        if not self._attached:
            return await super()._open(deadline)
        request = pb.DescribeSceneRequest(scene_id=self.id)
        state = await self._transport.call("DescribeScene", request, deadline, self.id)
        self._world, self.revision = state.world, state.revision

    async def _score(self, call: Call, timeout_s: float | None) -> Scores:
        scores = read_scores(await self._read(call, self._transport.deadline(timeout_s)))
        self.revision = max(self.revision, scores.revision)
        return scores

    async def _observe(
        self, reading: DepthFrame | PointCloud, id: int | None, timeout_s: float | None
    ) -> Observed:
        deadline = self._transport.deadline(timeout_s)
        request = pb.ObserveRequest(scene_id=self.id)
        observation = request.observations.add()
        reading.write(observation)
        given = None if id is None else int(as_integers("id", [id])[0])

        def make_call() -> Call:
            self._observes = True
            observation.id = self._next_id if given is None else given
            return self._call("Observe", request)

        def log(state: pb.SceneState) -> Observed:
            self._log.setdefault(observation.id, observation)
            self._next_id = max(self._next_id, observation.id + 1)
            self._follow(state)
            return Observed(observation.id, state.revision, tuple(state.dropped_ids))

        return await self._edit(make_call, log, deadline)

    def _call(self, method: str, request: Any) -> Call:
        request.known_revision = self._logged_revision
        return Call(method, request)

    def _follow(self, state: pb.SceneState) -> None:
        """Keeps the log to what the scene holds, so that the scene's budget bounds it."""
        self.revision = self._logged_revision = state.revision
        if state.HasField("contents"):
            poses, self._dropped_span = _poses_by_id(state.contents), state.dropped_span[:]
            self._log = {id: observation for id, observation in self._log.items() if id in poses}
            for id, observation in self._log.items():
                pose = poses[id].ravel().tolist()
                if observation.world_from_sensor != pose:
                    self._log[id] = _moved(observation, pose)

    def _is_writer(self) -> bool:
        # A handle that only scores another's observations must not bring the scene back empty.
        return self._observes or not (self._attached or self.revision)

    def _replay_calls(self) -> list[Call]:
        batches = list(in_batches(self._log.values(), pb.Observation.ByteSize, _REPLAY_BATCH))
        opening = pb.OpenSceneRequest(
            scene_id=self.id, world=self._world, replay_edits=len(batches), revision=self.revision
        )
        opening.dropped_span.extend(self._dropped_span)
        edits = (pb.ObserveRequest(scene_id=self.id, observations=batch) for batch in batches)
        return [Call("OpenScene", opening), *(Call("Observe", request) for request in edits)]

    def _closing_call(self) -> Call | None:
        return None if self._attached else Call("CloseScene", pb.CloseSceneRequest(scene_id=self.id))


def _poses_by_id(contents: pb.ObservationPoses) -> dict[int, np.ndarray]:
    poses = unpack("contents", contents.world_from_sensors, F64, (None, 4, 4)).copy()
    return dict(zip(contents.ids, poses, strict=True))


def _moved(observation: pb.Observation, pose: list[float]) -> pb.Observation:
    """A copy, as a message never frees what is overwritten in it and would grow with every correction."""
    moved = pb.Observation()
    moved.CopyFrom(observation)
    moved.world_from_sensor[:] = pose
    return moved
