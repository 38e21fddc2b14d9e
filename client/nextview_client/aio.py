"""The asyncio client. The blocking one runs these same coroutines."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from nextview_client.codec import as_path, expect
from nextview_client.culling import CULL_TIMEOUT_S, CullOptions, CullReport, cull_views
from nextview_client.errors import InvalidRequest
from nextview_client.inputs import DepthFrame, PointCloud, Target, world_message
from nextview_client.keyframes import AsyncKeyframes
from nextview_client.scene import AsyncScene, LoadedScene
from nextview_client.scoring import Scores, ScoringOptions, qh_request, read_scores, score_request
from nextview_client.transport import Tls, Transport
from nextview_client.v1 import nextview_pb2, planning_pb2
from nextview_client.views import feature_views, kernel_views

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_ADDRESS = "127.0.0.1:50051"


@dataclass(frozen=True)
class ServerInfo:
    version: str
    checkpoint: str
    checkpoint_sha256: str
    device: str
    max_horizon: int
    limits: dict[str, int]
    scenes: int
    keyframe_sets: int
    stored_bytes: int  # held by scenes and keyframe sets
    cache_bytes: int  # held by the maps of targets
    resident_bytes: int  # the process's host memory
    device_bytes: int  # allocated on the GPU


class AsyncClient:
    """As Client, with every call awaited. What it opens takes `await` or `async with`."""

    _transport_type = Transport

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout_s: float | None = None,
    ) -> None:
        self._transport = self._transport_type(address, token, tls, timeout_s)

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    async def server_info(self, *, timeout_s: float | None = None) -> ServerInfo:
        """The checkpoint in use, the limits, and the memory held."""
        reply = await self._transport.call(
            "GetServerInfo", nextview_pb2.Empty(), self._transport.deadline(timeout_s)
        )
        values = {field.name: getattr(reply, field.name) for field in fields(ServerInfo)}
        values["limits"] = dict(sorted(reply.limits.items()))
        return ServerInfo(**values)

    def open_scene(
        self, up: ArrayLike | None = None, *, check_conventions: bool = True, timeout_s: float | None = None
    ) -> AsyncScene:
        """A new, empty scene. `up` is the world's direction against gravity, +Z by default."""
        return AsyncScene(
            self._transport, self._transport.deadline(timeout_s), world_message(up, check_conventions)
        )

    def attach_scene(self, id: str, *, timeout_s: float | None = None) -> AsyncScene:
        """The scene that another process opened. Closing this handle leaves the scene open."""
        if not (expect("id", id, str).isascii() and id.isprintable()):
            raise InvalidRequest("id: this is not the id of a scene")
        return AsyncScene(self._transport, self._transport.deadline(timeout_s), planning_pb2.World(), id)

    def load_scene(self, path: str | os.PathLike, *, timeout_s: float | None = None) -> AsyncScene:
        """A new scene with all that `save` wrote to the file. It gives the same answers."""
        return LoadedScene(self._transport, self._transport.deadline(timeout_s), as_path(path))

    def open_keyframes(self, *, centered: bool = False, timeout_s: float | None = None) -> AsyncKeyframes:
        """A new, empty keyframe set, to add to and cull again and again."""
        return AsyncKeyframes(self._transport, self._transport.deadline(timeout_s), centered)

    async def score_candidates(
        self,
        target: Target,
        poses: ArrayLike,
        mask: ArrayLike | None = None,
        *,
        observations: Iterable[DepthFrame | PointCloud],
        up: ArrayLike | None = None,
        check_conventions: bool = True,
        timeout_s: float | None = None,
        **options: "Unpack[ScoringOptions]",
    ) -> Scores:
        """As a scene's, but the observations travel with the call and the server keeps nothing."""
        deadline = self._transport.deadline(timeout_s)
        request = score_request(target, poses, mask, options)
        _write_scene(request.inline_scene, observations, world_message(up, check_conventions))
        return read_scores(await self._transport.call("ScoreCandidates", request, deadline))

    async def evaluate_qh(
        self,
        target: Target,
        poses: ArrayLike,
        mask: ArrayLike | None = None,
        *,
        observations: Iterable[DepthFrame | PointCloud],
        horizon: int,
        discount: float = 1.0,
        up: ArrayLike | None = None,
        check_conventions: bool = True,
        timeout_s: float | None = None,
        **options: "Unpack[ScoringOptions]",
    ) -> Scores:
        """As a scene's, but the observations travel with the call and the server keeps nothing."""
        deadline = self._transport.deadline(timeout_s)
        request = qh_request(target, poses, mask, horizon, discount, options)
        _write_scene(request.candidates.inline_scene, observations, world_message(up, check_conventions))
        return read_scores(await self._transport.call("EvaluateQH", request, deadline))

    async def cull_history(
        self,
        kernel: ArrayLike | None = None,
        *,
        descriptors: ArrayLike | None = None,
        landmarks: Iterable[Any] | None = None,
        metric: str = "similarity",
        ids: Iterable[Hashable] | None = None,
        history: Iterable[Hashable] | None = None,
        centered: bool = False,
        timeout_s: float | None = None,
        **options: "Unpack[CullOptions]",
    ) -> CullReport:
        """Which views can go. They are oldest first, and given in one of three ways.

        `kernel` is (n, n) similarities, or the distance that `metric` names: "cosine", "l2" or "squared_l2".
        `descriptors` is (n, d). `landmarks` holds the landmark ids that each view sees, as a list or by
        view id. `ids` default to row numbers, and `history` names the views that were culled before.
        """
        deadline = self._transport.deadline(timeout_s, CULL_TIMEOUT_S)
        if sum(given is not None for given in (kernel, descriptors, landmarks)) != 1:
            raise InvalidRequest("give exactly one of kernel, descriptors and landmarks")
        if kernel is None and metric not in ("similarity", "cosine"):
            raise InvalidRequest(
                f"metric: {metric!r} describes a kernel. Features are compared by their cosine"
            )
        if isinstance(landmarks, Mapping):
            if ids is not None:
                raise InvalidRequest("ids: the keys of landmarks are the ids already")
            ids, landmarks = landmarks.keys(), landmarks.values()
        views = feature_views(descriptors, landmarks) if kernel is None else kernel_views(kernel, metric)
        return await cull_views(self._transport, views, ids, history, centered, options, deadline)


def _write_scene(
    message: planning_pb2.InlineScene, observations: Iterable[Any], world: planning_pb2.World
) -> None:
    message.world.CopyFrom(world)
    message.SetInParent()
    for observation in expect("observations", observations, Iterable):  # type: ignore[type-abstract]
        if not isinstance(observation, DepthFrame | PointCloud):
            raise InvalidRequest(
                f"observations: expected DepthFrame or PointCloud, got {type(observation).__name__}"
            )
        observation.write(message.observations.add())
