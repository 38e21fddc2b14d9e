"""A scene on the server: observing, loop closure, scoring, culling and saving."""

import copy
import os
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.codec import F64, as_array, as_integers, as_path, expect, pack, unpack
from nextview_client.culling import CULL_TIMEOUT_S, CullOptions, CullReport, cull_request, read_report
from nextview_client.handle import Call
from nextview_client.inputs import DepthFrame, PointCloud, Target
from nextview_client.intrinsics import Intrinsics
from nextview_client.ledger import reading_of
from nextview_client.scanning import ScanningCalls
from nextview_client.scene_file import held_digests, lacking_digests, read_scene, write_scene
from nextview_client.scoring import Scores, ScoringOptions, qh_request, read_scores, score_request
from nextview_client.transport import Transport
from nextview_client.v1 import planning_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Observed:
    id: int  # names the observation in correct_poses, remove and cull_history
    revision: int
    dropped: tuple[int, ...]  # redundant observations that the scene let go, to stay within its budget


class AsyncScene(ScanningCalls):
    """Made by `open_scene`, `attach_scene` or `load_scene`. Whoever knows its `id` can use the scene."""

    def __init__(
        self, transport: Transport, opening_deadline: float, world: pb.World, attach_to: str | None = None
    ) -> None:
        super().__init__(transport, opening_deadline, world, attach_to)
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
        await self._edit(lambda: Call("ReviseScene", request), self._transport.deadline(timeout_s))

    async def remove(self, ids: Iterable[int], *, timeout_s: float | None = None) -> None:
        """Removes observations, as if they had never been made."""
        await self.correct_poses({}, remove=ids, timeout_s=timeout_s)

    async def observation_poses(self, *, timeout_s: float | None = None) -> dict[int, np.ndarray]:
        """The world-from-sensor pose of each observation that the scene holds, by id, oldest first."""
        call = Call("DescribeScene", pb.DescribeSceneRequest(scene_id=self.id))
        state = await self._read(call, self._transport.deadline(timeout_s))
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
        """Removes the observations that the others explain. Those culled before keep their guarantee."""
        request = cull_request(options)
        request.scene_id = self.id
        deadline = self._transport.deadline(timeout_s, CULL_TIMEOUT_S)
        return read_report(await self._edit(lambda: Call("CullHistory", request), deadline))

    async def save(self, path: str | os.PathLike, *, timeout_s: float | None = None) -> None:
        """Writes all that the scene holds, whoever observed it, to one file for `load_scene`."""
        file, deadline = as_path(path), self._transport.deadline(timeout_s)
        readings: dict[int, pb.Reading] = {}
        lacking: list[int] = []
        # Other processes may edit meanwhile, so this asks until the latest ledger lacks nothing.
        while True:
            call = Call("DescribeScene", pb.DescribeSceneRequest(scene_id=self.id, digests=lacking))
            readings.update(
                (reading.digest, reading) for reading in (await self._read(call, deadline)).readings
            )
            ledger, own = self._ledger.whole()
            readings.update(own)
            if not (lacking := lacking_digests(ledger, readings)):
                break
        saved = pb.SavedScene(world=self._world, ledger=ledger)
        saved.readings.extend(readings[digest] for digest in held_digests(ledger))
        await self._transport.off_loop(lambda: write_scene(file, saved))

    async def _score(self, call: Call, timeout_s: float | None) -> Scores:
        return read_scores(await self._read(call, self._transport.deadline(timeout_s)))

    async def _observe(
        self, frame: DepthFrame | PointCloud, id: int | None, timeout_s: float | None
    ) -> Observed:
        deadline = self._transport.deadline(timeout_s)
        request = pb.ObserveRequest(scene_id=self.id)
        observation = request.observations.add()
        frame.write(observation)
        reading = reading_of(observation)
        request.digest = reading.digest
        given = None if id is None else int(as_integers("id", [id])[0])

        def make_call() -> Call:
            observation.id = self._unused_id() if given is None else given
            return Call("Observe", request)

        state = await self._edit(make_call, deadline, reading)
        self._next_id = max(self._next_id, observation.id + 1)
        return Observed(observation.id, state.revision, tuple(state.dropped_ids))

    def _unused_id(self) -> int:
        """An observation whose call raised may have stood, and then has the next id."""
        while self._ledger.has_id(self._next_id):
            self._next_id += 1
        return self._next_id


class LoadedScene(AsyncScene):
    """Made by `load_scene`. To load a scene is to restore it under a new id."""

    def __init__(self, transport: Transport, opening_deadline: float, path: Path) -> None:
        super().__init__(transport, opening_deadline, pb.World())
        self._path = path

    async def _open(self, deadline: float) -> None:
        saved = await self._transport.off_loop(lambda: read_scene(self._path))
        self._world.CopyFrom(saved.world)
        self._ledger.adopt(saved.ledger, [copy.deepcopy(reading) for reading in saved.readings])
        ids = [*(entry.id for entry in saved.ledger.entries), *saved.ledger.dropped_ids]
        self._next_id = max([-1, *ids]) + 1
        await self._restore(deadline)


def _poses_by_id(contents: pb.ObservationPoses) -> dict[int, np.ndarray]:
    poses = unpack("contents", contents.world_from_sensors, F64, (None, 4, 4)).copy()
    return dict(zip(contents.ids, poses, strict=True))
