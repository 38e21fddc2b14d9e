"""A scene's calls around the scores: finding the target, proposing views, planning a route, and the mesh."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.codec import F64, as_count, as_number, expect, unpack
from nextview_client.handle import Call
from nextview_client.inputs import Target, as_object_label, numbers
from nextview_client.intrinsics import Intrinsics
from nextview_client.routes import Route, RouteOptions, read_route, route_request
from nextview_client.scene_handle import SceneHandle
from nextview_client.scoring import given_options, write_option
from nextview_client.surface import Surface, read_surface
from nextview_client.transport import Transport
from nextview_client.v1 import planning_pb2
from nextview_client.v1 import scanning_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

_REMEMBERED_TARGETS = 256


class ProposalOptions(TypedDict, total=False):
    """The keywords of `propose`. None is the same as leaving one out."""

    floor_m: float | None  # the camera's least coordinate along up
    ceiling_m: float | None  # and its greatest. Make them equal for a ground robot
    workspace: Target | None  # a box that the camera's centre stays in
    distances_m: (
        tuple[float, float] | None
    )  # from the point that a pose faces; by default what suits `camera`
    seed: int | None
    # As in the scoring calls:
    world_from_current: ArrayLike | None
    camera: Intrinsics | None
    max_step_m: float | None
    clearance_m: float | None  # by default 5% of the box's diagonal
    check_paths: bool
    avoid_unseen: bool
    tolerance_m: float | None


class ScanningCalls(SceneHandle):
    def __init__(
        self,
        transport: Transport,
        opening_deadline: float,
        world: planning_pb2.World,
        attach_to: str | None = None,
    ) -> None:
        super().__init__(transport, opening_deadline, world, attach_to)
        self._found: dict[tuple[float, ...], planning_pb2.Target] = {}  # by label or point, oldest first

    async def find_target(
        self, *, label: int | None = None, near_m: ArrayLike | None = None, timeout_s: float | None = None
    ) -> Target:
        """The box of the object with that label, or of the one at that point of the world.

        Asked the same again, this handle returns the same box, until the object is seen to outgrow it.
        """
        request = pb.FindTargetRequest(scene_id=self.id)
        if label is not None:
            request.label = as_object_label("label", label)
        if near_m is not None:
            request.near_m.extend(numbers("near_m", near_m, 3))
        key = (request.label, *request.near_m)
        if earlier := self._found.get(key):
            request.earlier.CopyFrom(earlier)
        reply = await self._read(Call("FindTarget", request), self._transport.deadline(timeout_s))
        found = planning_pb2.Target()
        found.CopyFrom(reply.target)  # or it would keep the whole reply alive
        self._found = dict([*self._found.items(), (key, found)][-_REMEMBERED_TARGETS:])
        return Target.read(found)

    async def propose(
        self,
        target: Target,
        count: int = 256,
        *,
        timeout_s: float | None = None,
        **options: "Unpack[ProposalOptions]",
    ) -> np.ndarray:
        """(count, 4, 4) poses that face what is missing, the best first. Fewer if no more are found."""
        request = propose_request(target, count, options)
        request.candidates.scene_id = self.id
        reply = await self._read(Call("Propose", request), self._transport.deadline(timeout_s))
        return unpack("poses", reply.world_from_candidates, F64, (None, 4, 4)).copy()

    async def plan_route(
        self,
        targets: Target | Iterable[Target],
        poses: ArrayLike,
        mask: ArrayLike | None = None,
        *,
        timeout_s: float | None = None,
        **options: "Unpack[RouteOptions]",
    ) -> Route:
        """Which of the (N, 4, 4) poses to visit, and in what order, to cover most of the targets."""
        request = route_request(targets, poses, mask, options)
        request.candidates.scene_id = self.id
        return read_route(await self._read(Call("PlanRoute", request), self._transport.deadline(timeout_s)))

    async def surface(self, target: Target, *, timeout_s: float | None = None) -> Surface:
        """The mesh of what has been seen of the target, without its floor or neighbours."""
        request = pb.FuseSurfaceRequest(scene_id=self.id)
        expect("target", target, Target).write(request.target)
        return read_surface(
            await self._read(Call("FuseSurface", request), self._transport.deadline(timeout_s))
        )


def propose_request(target: Target, count: int, options: ProposalOptions) -> pb.ProposeRequest:
    request = pb.ProposeRequest(count=as_count("count", count))
    expect("target", target, Target).write(request.candidates.target)
    for name, value in given_options(options, ProposalOptions):
        match name:
            case "floor_m" | "ceiling_m":
                setattr(request, name, as_number(name, value))
            case "workspace":
                expect(name, value, Target).write(request.workspace)
            case "distances_m":
                request.distances_m.extend(numbers(name, value, 2))
            case "seed":
                request.seed = as_count(name, value)
            case _:
                write_option(request.candidates, name, value, 0)
    return request
