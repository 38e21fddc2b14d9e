"""The request for a route, and its reply."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.codec import F64, as_array, as_count, as_number, expect, pack
from nextview_client.errors import InvalidRequest
from nextview_client.inputs import Target, numbers
from nextview_client.intrinsics import Intrinsics
from nextview_client.scoring import given_options, write_option, write_table
from nextview_client.v1 import scanning_pb2 as pb


class RouteEnd(enum.IntEnum):
    """Why a route has no more views, or none."""

    NOTHING_TO_GAIN = pb.ROUTE_END_NOTHING_TO_GAIN  # no other row is worth taking
    BUDGET = pb.ROUTE_END_BUDGET  # those that are would cost too much
    MAX_VIEWS = pb.ROUTE_END_MAX_VIEWS
    UNREACHABLE = pb.ROUTE_END_UNREACHABLE  # travel_m has no move to them
    NO_VALID_ROW = pb.ROUTE_END_NO_VALID_ROW


class RouteOptions(TypedDict, total=False):
    """The keywords of `plan_route`. None is the same as leaving one out."""

    budget_m: float | None  # for the moves and the views together
    view_cost_m: float | None  # what each view takes of the budget
    max_views: int | None
    travel_m: ArrayLike | None  # (N + 1, N + 1): from row to column, the current pose first; +inf for no move
    weights: ArrayLike | None  # of each target's coverage
    # As in the scoring calls:
    world_from_current: ArrayLike | None
    camera: Intrinsics | None
    clearance_m: float | None
    avoid_unseen: bool
    tolerance_m: float | None


@dataclass(frozen=True, eq=False)
class Route:
    rows: np.ndarray  # of the poses, in the order to visit them
    length_m: float  # of the moves, without the views' cost
    coverage_now: np.ndarray  # of each target
    coverage: np.ndarray  # that is expected at the route's end
    reason: RouteEnd
    revision: int  # of the scene that was read


def route_request(
    targets: Target | Iterable[Target], poses: ArrayLike, mask: ArrayLike | None, options: RouteOptions
) -> pb.PlanRouteRequest:
    request = pb.PlanRouteRequest()
    for target in targets if isinstance(targets, Iterable) else [targets]:
        expect("targets", target, Target).write(request.targets.add())
    rows = write_table(request.candidates, poses, mask)
    for name, value in given_options(options, RouteOptions):
        match name:
            case "budget_m" | "view_cost_m":
                setattr(request, name, as_number(name, value))
            case "max_views":
                request.max_views = as_count(name, value)
            case "weights":
                request.weights.extend(numbers(name, value, len(request.targets)))
            case "travel_m":
                request.travel_m = pack(_travel_m(value, rows), F64)
            case _:
                write_option(request.candidates, name, value, rows)
    return request


def read_route(reply: pb.Route) -> Route:
    return Route(
        rows=np.array(reply.rows[:], np.intp),
        length_m=reply.length_m,
        coverage_now=np.array(reply.coverage_now[:]),
        coverage=np.array(reply.coverage[:]),
        reason=RouteEnd(reply.reason),
        revision=reply.revision,
    )


def _travel_m(value: Any, rows: int) -> np.ndarray:
    try:
        return as_array("travel_m", value, (rows + 1, rows + 1))
    except InvalidRequest as error:
        raise InvalidRequest(f"{error}. It has the current pose first, and then each of the poses") from None
