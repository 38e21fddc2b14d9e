"""A scoring request as the planner's Query, and its Answer as a reply."""

import math
from typing import Literal

import numpy as np

from nextview_client.codec import F32, F64, I32, U8, pack, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.records import Record
from nextview_models.planning.query import DEFAULT_COVERAGE_GOAL, MAX_REACHABLE, Answer, Query
from nextview_server.state.scene import Scene
from nextview_server.wire.observations import read_camera
from nextview_server.wire.poses import read_pose, read_sound_table, read_table, read_target


def read_query(
    request: pb.ScoreCandidatesRequest, scene: Scene, horizon: int, discount: float, max_rows: int
) -> Query:
    if horizon < 1:
        raise InvalidRequest("horizon: must be at least 1, as it counts the candidate's own move")
    if not 0 <= discount <= 1:
        raise InvalidRequest(f"discount: {discount:g} is not between 0 and 1")
    table = read_table("poses", request.world_from_candidates, max_rows)
    mask = _column("mask", request.mask, U8, len(table))
    mask = None if mask is None else mask != 0
    reachable = request.world_from_reachable
    return Query(
        scene=scene.cache_key,
        records=scene.records,
        up=scene.up,
        target=read_target(request.target),
        world_from_current=_current(request, scene.records),
        camera=_camera(request, scene.records),
        world_from_candidates=table,
        mask=mask,
        remnants=scene.ledger.remnants,
        world_from_let_go=scene.ledger.world_from_let_go,
        horizon=horizon,
        max_step_m=_max_step_m(request),
        discount=discount,
        world_from_reachable=read_sound_table("reachable", reachable, MAX_REACHABLE) if reachable else None,
        family=_column("family", request.family, I32, len(table)),
        top_k=request.top_k,
        clearance_m=_clearance_m(request),
        check_paths=request.check_paths,
        cost=_cost(request.cost, mask, len(table)),
        explain=request.explain,
        policy=request.policy,
        avoid_unseen=request.avoid_unseen,
        tolerance_m=_tolerance_m(request),
        coverage_goal=_coverage_goal(request),
        rank_by=_rank_by(request, horizon),
    )


def scores_message(answer: Answer) -> pb.Scores:
    reply = pb.Scores(
        rri=pack(answer.rri, F32),
        rri_low=pack(answer.rri_low, F32),
        rri_high=pack(answer.rri_high, F32),
        q=pack(answer.q, F32),
        reason=pack(answer.reason, U8),
        best=answer.best,
        top_k=answer.top_k.tolist(),
        error_m=answer.error_m,
        coverage=answer.progress.coverage,
        coverage_gain=pack(answer.coverage_gain, F32),
        out_of_reach=answer.progress.out_of_reach,
        unreadable=answer.progress.unreadable,
        status=f"STATUS_{answer.progress.status.name}",
        hindrance=None if answer.hindrance is None else pack(answer.hindrance, U8),
        unchecked=None if answer.unchecked is None else pack(answer.unchecked, U8),
        missing=None if answer.missing is None else pack(answer.missing, F64),
        policy_logit=None if answer.policy_logit is None else pack(answer.policy_logit, F32),
    )
    if answer.channels is not None:
        reply.channels.CopyFrom(
            pb.Channels(**{name: pack(column, F32) for name, column in vars(answer.channels).items()})
        )
    return reply


def _column(name: str, data: bytes, dtype: np.dtype, rows: int) -> np.ndarray | None:
    return unpack(name, data, dtype, (rows,)) if data else None


def _current(request: pb.ScoreCandidatesRequest, records: tuple[Record, ...]) -> np.ndarray:
    if request.world_from_current:
        return read_pose("world_from_current", request.world_from_current)
    if not records:
        raise InvalidRequest("world_from_current: required, as is camera, while the scene has no observation")
    return records[-1].world_from_sensor


def _camera(request: pb.ScoreCandidatesRequest, records: tuple[Record, ...]) -> Camera:
    if request.HasField("camera"):
        return read_camera(request.camera)
    for record in reversed(records):
        if record.camera is not None:
            return record.camera
    raise InvalidRequest("camera: required while the scene has no depth image to take it from")


def _max_step_m(request: pb.ScoreCandidatesRequest) -> float:
    if not request.HasField("max_step_m"):
        return math.inf
    if not request.max_step_m > 0:
        raise InvalidRequest(f"max_step_m: {request.max_step_m:g} is not a positive length")
    return request.max_step_m


def _clearance_m(request: pb.ScoreCandidatesRequest) -> float | None:
    if not request.HasField("clearance_m"):
        return None
    if not 0 <= request.clearance_m <= 1e6:
        raise InvalidRequest(f"clearance_m: {request.clearance_m:g} is not a length in metres")
    return request.clearance_m


def _tolerance_m(request: pb.ScoreCandidatesRequest) -> float | None:
    if not request.HasField("tolerance_m"):
        return None
    if not 0 < request.tolerance_m < math.inf:
        raise InvalidRequest(f"tolerance_m: {request.tolerance_m:g} is not a positive length")
    return request.tolerance_m


def _coverage_goal(request: pb.ScoreCandidatesRequest) -> float:
    if not request.HasField("coverage_goal"):
        return DEFAULT_COVERAGE_GOAL
    if not 0 <= request.coverage_goal <= 1:
        raise InvalidRequest(f"coverage_goal: {request.coverage_goal:g} is not a share between 0 and 1")
    return request.coverage_goal


def _rank_by(request: pb.ScoreCandidatesRequest, horizon: int) -> Literal["error", "coverage"]:
    if request.rank_by == pb.RANK_BY_ERROR:
        return "error"
    if request.rank_by != pb.RANK_BY_COVERAGE:
        raise InvalidRequest(f"rank_by: {request.rank_by} is not a RankBy")
    if horizon > 1:
        raise InvalidRequest("rank_by: coverage is predicted one move ahead only, so use score_candidates")
    return "coverage"


def _cost(data: bytes, mask: np.ndarray | None, rows: int) -> np.ndarray | None:
    cost = _column("cost", data, F64, rows)
    if cost is not None:
        unusable = ~(cost > -math.inf) & (True if mask is None else mask)
        if unusable.any():
            raise InvalidRequest(f"cost: row {unusable.argmax()} is NaN or -inf, and is not masked")
    return cost
