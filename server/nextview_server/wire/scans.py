"""The requests and replies of FindTarget, Propose, PlanRoute and FuseSurface."""

import math

import numpy as np

from nextview_client.codec import F32, F64, I32, pack, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.inputs import Target
from nextview_client.v1 import planning_pb2
from nextview_client.v1 import scanning_pb2 as pb
from nextview_models.mapping.box import Box
from nextview_models.scanning.proposals import MAX_PROPOSALS
from nextview_models.scanning.routes import MAX_ROUTE_TARGETS, MAX_ROUTE_VIEWS, Route, RouteOptions
from nextview_models.scanning.sampling import Bounds
from nextview_models.scanning.surface import Mesh
from nextview_server.wire.poses import FARTHEST_M, read_target

_ALWAYS_READ = {"scene_id", "inline_scene", "handle", "world_from_current", "camera"}
_SHARED_OPTIONS = _ALWAYS_READ | {"clearance_m", "avoid_unseen", "tolerance_m"}
_PROPOSAL_OPTIONS = _SHARED_OPTIONS | {"target", "max_step_m", "check_paths"}
_ROUTE_OPTIONS = _SHARED_OPTIONS | {"world_from_candidates", "mask"}


def read_bounds(request: pb.ProposeRequest) -> Bounds:
    _check_options(request.candidates, _PROPOSAL_OPTIONS, "Propose")
    if request.count > MAX_PROPOSALS:
        raise InvalidRequest(f"count: {request.count:,} is over the limit of {MAX_PROPOSALS:,}")
    floor_m = request.floor_m if request.HasField("floor_m") else -math.inf
    ceiling_m = request.ceiling_m if request.HasField("ceiling_m") else math.inf
    if not (floor_m <= ceiling_m and floor_m < FARTHEST_M and ceiling_m > -FARTHEST_M):
        raise InvalidRequest(f"floor_m: no height lies between {floor_m:g} and ceiling_m, {ceiling_m:g}")
    distances_m = None
    if given := request.distances_m[:]:
        if len(given) != 2 or not 0 < given[0] <= given[1] <= FARTHEST_M:
            raise InvalidRequest(f"distances_m: {given[:3]} is not (near, far), both finite and above 0")
        distances_m = given[0], given[1]
    workspace = read_target(request.workspace, "workspace") if request.HasField("workspace") else None
    return Bounds(floor_m, ceiling_m, workspace, distances_m)


def read_route_targets(request: pb.PlanRouteRequest) -> list[Box]:
    _check_options(request.candidates, _ROUTE_OPTIONS, "PlanRoute")
    if not 1 <= len(request.targets) <= MAX_ROUTE_TARGETS:
        raise InvalidRequest(
            f"targets: {len(request.targets):,} are outside the limit of 1 to {MAX_ROUTE_TARGETS}"
        )
    return [read_target(target, f"targets[{row}]") for row, target in enumerate(request.targets)]


def read_route_options(request: pb.PlanRouteRequest, targets: list[Box], rows: int) -> RouteOptions:
    budget_m = request.budget_m if request.HasField("budget_m") else math.inf
    if not budget_m >= 0:
        raise InvalidRequest(f"budget_m: {budget_m:g} is not a length in metres, 0 or more")
    if not 0 <= request.view_cost_m <= FARTHEST_M:
        raise InvalidRequest(f"view_cost_m: {request.view_cost_m:g} is not a length in metres, 0 or more")
    max_views = request.max_views if request.HasField("max_views") else MAX_ROUTE_VIEWS
    if max_views > MAX_ROUTE_VIEWS:
        raise InvalidRequest(f"max_views: {max_views:,} is over the limit of {MAX_ROUTE_VIEWS}")
    weights, travel_m = _weights(request, len(targets)), _travel_m(request.travel_m, rows)
    return RouteOptions(targets, weights, budget_m, request.view_cost_m, max_views, travel_m)


def found_message(box: Box) -> pb.FoundTarget:
    reply = pb.FoundTarget()
    Target(box.center, box.extents, box.world_from_box, box.label or None).write(reply.target)
    return reply


def route_message(route: Route) -> pb.Route:
    return pb.Route(
        rows=route.rows.tolist(),
        length_m=route.length_m,
        coverage_now=route.coverage_now.tolist(),
        coverage=route.coverage.tolist(),
        reason=f"ROUTE_END_{route.reason.name}",
    )


def surface_message(mesh: Mesh) -> pb.Surface:
    return pb.Surface(
        vertices_m=pack(mesh.vertices, F64),
        faces=pack(mesh.faces, I32),
        normals=pack(mesh.normals, F32),
        voxel_m=mesh.voxel_m,
    )


def _check_options(candidates: planning_pb2.ScoreCandidatesRequest, allowed: set[str], method: str) -> None:
    """An option that was silently ignored could be a safety check."""
    for field, _ in candidates.ListFields():
        if field.name not in allowed:
            raise InvalidRequest(f"candidates.{field.name}: does not apply to {method}")


def _weights(request: pb.PlanRouteRequest, targets: int) -> np.ndarray:
    weights = np.array(request.weights[:] or [1.0] * targets)
    if len(weights) != targets:
        raise InvalidRequest(f"weights: expected one for each of the {targets} targets, got {len(weights)}")
    if not (np.isfinite(weights).all() and weights.min() >= 0 < weights.max()):
        raise InvalidRequest("weights: each must be finite and 0 or more, and one above 0")
    return weights


def _travel_m(data: bytes, rows: int) -> np.ndarray | None:
    if not data:
        return None
    travel_m = unpack("travel_m", data, F64, (rows + 1, rows + 1))
    if not (usable := travel_m >= 0).all():
        start, end = divmod(int(usable.argmin()), rows + 1)
        cause = "NaN" if np.isnan(travel_m[start, end]) else "negative"
        raise InvalidRequest(
            f"travel_m: [{start}, {end}] is {cause}. Use +inf for a move that cannot be made"
        )
    return travel_m
