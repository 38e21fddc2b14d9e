"""Which views to take of one or more targets, and in what order."""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from nextview_models.culling.cancellation import IsCancelled, never
from nextview_models.mapping.box import Box
from nextview_models.planning.query import Answer, Ask, Query, Reason
from nextview_models.scanning.joint import covered_sets
from nextview_models.scanning.orienteering import Problem, solve

MAX_ROUTE_TARGETS = 64
MAX_ROUTE_POSES = 2048
MAX_ROUTE_VIEWS = 256


class RouteEnd(enum.IntEnum):
    """Why a route has no more views."""

    NOTHING_TO_GAIN = 0
    BUDGET = 1
    MAX_VIEWS = 2
    UNREACHABLE = 3
    NO_VALID_ROW = 4


@dataclass(frozen=True, eq=False)
class RouteOptions:
    targets: Sequence[Box]
    weights: np.ndarray  # (T,) not negative
    budget_m: float = math.inf
    view_cost_m: float = 0.0
    max_views: int = MAX_ROUTE_VIEWS
    travel_m: np.ndarray | None = None  # (N + 1, N + 1), from and to, with the current pose first


@dataclass(frozen=True, eq=False)
class Route:
    rows: np.ndarray  # in the order to visit them
    length_m: float  # of the moves alone
    coverage_now: np.ndarray  # (T,)
    coverage: np.ndarray  # (T,) expected at the end
    reason: RouteEnd


def plan_route(ask: Ask, query: Query, options: RouteOptions, cancelled: IsCancelled = never) -> Route:
    """Over the rows of `query`, whose own target is not read."""
    answers = _answers(ask, query, options.targets)
    rows = np.flatnonzero(answers[0].reason == Reason.VALID)
    travel_m = _travel_m(query, options.travel_m, rows)
    sets = np.stack([covered_sets(a.expect_forecast(), query.world_from_candidates) for a in answers], 1)
    problem = Problem(
        sets=np.concatenate([np.zeros((1, *sets.shape[1:]), np.uint64), sets[rows]]),
        bit_coverage=np.array([_open_coverage(answer) for answer in answers]) / (64 * sets.shape[2]),
        weights=options.weights / options.weights.max(),
        cost=travel_m + options.view_cost_m,
        budget=options.budget_m,
        most_stops=options.max_views,
    )
    path = solve(problem, cancelled)
    now = np.array([answer.progress.coverage for answer in answers])
    return Route(
        rows=rows[path[1:] - 1],
        length_m=float(travel_m[path[:-1], path[1:]].sum()),
        coverage_now=now,
        coverage=np.minimum(now + problem.gains(path), 1),
        reason=_reason(problem, path),
    )


def _answers(ask: Ask, query: Query, targets: Sequence[Box]) -> list[Answer]:
    query = replace(query, forecast=True, targets_in_use=len(targets))
    first = ask(replace(query, target=targets[0]))
    # Obstacles are the same for every target.
    masked = replace(query, mask=first.reason == Reason.VALID, clearance_m=None, avoid_unseen=False)
    return [first, *(ask(replace(masked, target=target)) for target in targets[1:])]


def _travel_m(query: Query, given_m: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    """Between the current pose and those rows."""
    if given_m is not None:
        stops = np.append(0, rows + 1)
        return given_m[np.ix_(stops, stops)]
    positions = np.vstack([query.world_from_current[:3, 3], query.world_from_candidates[rows, :3, 3]])
    return cdist(positions, positions)


def _open_coverage(answer: Answer) -> float:
    """The gain in coverage that all of the open surface stands for."""
    chances = float(answer.expect_forecast().chance.mean(1).sum())
    return float(np.nansum(answer.coverage_gain)) / chances if chances else 0.0


def _reason(problem: Problem, path: np.ndarray) -> RouteEnd:
    if len(problem.sets) == 1:
        return RouteEnd.NO_VALID_ROW
    if not problem.has_worthwhile_stop(path):
        return RouteEnd.NOTHING_TO_GAIN
    if len(path) > problem.most_stops:
        return RouteEnd.MAX_VIEWS
    return RouteEnd.UNREACHABLE if problem.extended(path, math.inf) is None else RouteEnd.BUDGET
