"""The request that both scoring calls share, and their reply."""

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.codec import (
    BOOL,
    F32,
    F64,
    I32,
    U8,
    as_array,
    as_count,
    as_integers,
    as_number,
    expect,
    pack,
    unpack,
)
from nextview_client.errors import InvalidRequest
from nextview_client.inputs import Target, numbers
from nextview_client.intrinsics import Intrinsics
from nextview_client.v1 import planning_pb2 as pb


class Reason(enum.IntEnum):
    """Why a row is masked. The first that applies is given."""

    VALID = pb.REASON_VALID
    MASKED = pb.REASON_MASKED
    NOT_FINITE = pb.REASON_NOT_FINITE
    NOT_RIGID = pb.REASON_NOT_RIGID
    BEYOND_STEP = pb.REASON_BEYOND_STEP
    WITHIN_CLEARANCE = pb.REASON_WITHIN_CLEARANCE
    PATH_BLOCKED = pb.REASON_PATH_BLOCKED
    UNSEEN = pb.REASON_UNSEEN


class Status(enum.IntEnum):
    """Whether to go on with a scan, and if not, why."""

    SCANNING = pb.STATUS_SCANNING
    COMPLETE = pb.STATUS_COMPLETE  # coverage meets the goal, and little is out of reach
    EMPTY = pb.STATUS_EMPTY  # the box has been seen to hold nothing
    UNREADABLE = pb.STATUS_UNREADABLE  # no row is worth taking, and what is missing mostly returns no depth
    EXHAUSTED = pb.STATUS_EXHAUSTED  # the table has no more to give: offer other poses


class Hindrance(enum.IntEnum):
    """Why a valid row is worth nothing. The first that applies is given."""

    NONE = pb.HINDRANCE_NONE
    OUT_OF_FRAME = pb.HINDRANCE_OUT_OF_FRAME
    OUT_OF_RANGE = pb.HINDRANCE_OUT_OF_RANGE
    BLOCKED = pb.HINDRANCE_BLOCKED
    ALREADY_TRIED = pb.HINDRANCE_ALREADY_TRIED


RANKINGS = {"error": pb.RANK_BY_ERROR, "coverage": pb.RANK_BY_COVERAGE}


class ScoringOptions(TypedDict, total=False):
    """The keywords of `score_candidates` and `evaluate_qh`. None is the same as leaving one out."""

    world_from_current: ArrayLike | None  # (4, 4); by default that of the newest observation
    camera: Intrinsics | None  # the candidates' camera; by default that of the newest depth image
    max_step_m: float | None  # the longest move between camera centres
    reachable: ArrayLike | None  # (R, 4, 4): where later moves may go
    family: ArrayLike | None  # (N,) labels of the rows' generators, read only by policy_logit
    top_k: int | None  # how many rows to pick that are good together
    clearance_m: float | None  # mask rows this near to a seen obstacle
    check_paths: bool  # mask rows whose straight move crosses a seen obstacle
    avoid_unseen: bool  # mask rows that touch space which nothing has seen
    tolerance_m: (
        float | None
    )  # surface this near to a reading is covered; by default 1% of the box's diagonal
    coverage_goal: float | None  # from 0 to 1; by default 0.95
    rank_by: Literal["error", "coverage"] | None  # `best` and `top_k` go by q, or by coverage_gain
    cost: ArrayLike | None  # (N,) subtracted from that when `best` is chosen
    explain: bool  # also give `channels`, `missing` and `hindrance`
    policy: bool  # also give `policy_logit`


@dataclass(frozen=True, eq=False)
class Channels:
    """What lies behind each score: (N,) float32 in [0, 1], NaN in masked rows."""

    pose: np.ndarray  # the share of the remaining error inside the view's frustum and range
    support: np.ndarray  # the share that the view should remove, after occlusion and resolution
    overlap: np.ndarray  # the cosine between this view's support and the best row's
    novelty: np.ndarray  # how unlike the earlier viewing directions this one is


@dataclass(frozen=True, eq=False)
class Scores:
    """Row arrays are (N,), in the table's order. Values are float32, and NaN in masked rows."""

    rri: np.ndarray  # the share of the target's squared error that the view removes
    rri_low: np.ndarray  # with rri_high, an 80% interval
    rri_high: np.ndarray
    q: np.ndarray  # the share that it and the best later moves remove; rri at horizon 1
    coverage_gain: np.ndarray  # what the view adds to `coverage`
    valid: np.ndarray  # bool
    reason: np.ndarray  # uint8 Reason
    best: int | None  # the valid row with the highest q, or coverage_gain, less its cost
    top_k: np.ndarray  # rows that are good together, best first
    error_m: float  # the estimated RMS distance from the target's surface to what has been seen
    coverage: (
        float  # of the surface that was seen or that a pose on offer could see, the share within tolerance
    )
    out_of_reach: float  # the share of the outer surface that is unseen, and that no such pose could see
    unreadable: float  # the share of it that was looked at and returned no depth
    status: Status
    unchecked: np.ndarray | None  # bool, with any obstacle check: the row touches unseen space
    channels: Channels | None  # with explain
    missing: np.ndarray | None  # with explain: (K, 3) world points, each an equal share of the error
    hindrance: np.ndarray | None  # with explain: uint8 Hindrance
    policy_logit: np.ndarray | None  # with policy
    revision: int  # of the scene that was scored
    queue_s: float  # spent waiting for the server's device
    compute_s: float  # spent on this call's batch
    batch_size: int  # calls in that batch


def score_request(
    target: Target, poses: ArrayLike, mask: ArrayLike | None, options: ScoringOptions
) -> pb.ScoreCandidatesRequest:
    request = pb.ScoreCandidatesRequest()
    write_candidates(request, target, poses, mask, options)
    return request


def qh_request(
    target: Target,
    poses: ArrayLike,
    mask: ArrayLike | None,
    horizon: int,
    discount: float,
    options: ScoringOptions,
) -> pb.EvaluateQHRequest:
    request = pb.EvaluateQHRequest(
        horizon=as_count("horizon", horizon), discount=as_number("discount", discount)
    )
    write_candidates(request.candidates, target, poses, mask, options)
    return request


def write_candidates(
    request: pb.ScoreCandidatesRequest,
    target: Target,
    poses: ArrayLike,
    mask: ArrayLike | None,
    options: ScoringOptions,
) -> None:
    expect("target", target, Target).write(request.target)
    rows = write_table(request, poses, mask)
    for name, value in given_options(options, ScoringOptions):
        write_option(request, name, value, rows)


def write_table(request: pb.ScoreCandidatesRequest, poses: ArrayLike, mask: ArrayLike | None) -> int:
    """Returns the number of rows."""
    table = as_array("poses", poses, (None, 4, 4))
    request.world_from_candidates = pack(table, F64)
    if mask is not None:
        usable = as_array("mask", mask, (len(table),))
        if usable.dtype != BOOL and not np.isin(usable, (0, 1)).all():
            raise InvalidRequest("mask: expected True or False for each row, not row numbers or weights")
        request.mask = pack(usable, U8)
    return len(table)


def given_options(options: Mapping[str, Any], known: type) -> Iterator[tuple[str, Any]]:
    """Those that are not None. `known` is the TypedDict of a call's keywords."""
    for name, value in options.items():
        if name not in known.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if value is not None:
            yield name, value


def write_option(request: pb.ScoreCandidatesRequest, name: str, value: Any, rows: int) -> None:
    match name:
        case "world_from_current":
            request.world_from_current.extend(numbers(name, value, 4, 4))
        case "camera":
            expect(name, value, Intrinsics).write(request.camera)
        case "reachable":
            request.world_from_reachable = pack(as_array(name, value, (None, 4, 4)), F64)
            if not request.world_from_reachable:
                raise InvalidRequest("reachable: holds no pose. Leave it out for a shell around the target")
        case "family":
            request.family = pack(_labels(value, rows), I32)
        case "cost":
            request.cost = pack(as_array(name, value, (rows,)), F64)
        case "top_k":
            request.top_k = as_count(name, value)
        case "rank_by":
            if expect(name, value, str) not in RANKINGS:
                raise InvalidRequest(f"rank_by: {value!r} is neither 'error' nor 'coverage'")
            request.rank_by = RANKINGS[value]
        case "max_step_m" | "clearance_m" | "tolerance_m" | "coverage_goal":
            setattr(request, name, as_number(name, value))
        case _:
            setattr(request, name, bool(value))


def _labels(family: Any, rows: int) -> np.ndarray:
    """Names are numbered in sorted order, so that the order of the rows does not matter."""
    if isinstance(family, list | tuple | np.ndarray) and all(isinstance(label, str) for label in family):
        family = np.unique(family, return_inverse=True)[1]
    return as_integers("family", family, rows)


def read_scores(reply: pb.Scores) -> Scores:
    reason, channels = unpack("reason", reply.reason, U8).copy(), reply.channels
    return Scores(
        rri=_floats(reply.rri),
        rri_low=_floats(reply.rri_low),
        rri_high=_floats(reply.rri_high),
        q=_floats(reply.q),
        coverage_gain=_floats(reply.coverage_gain),
        valid=reason == pb.REASON_VALID,
        reason=reason,
        best=reply.best if reply.HasField("best") else None,
        top_k=np.array(reply.top_k[:], np.intp),
        error_m=reply.error_m,
        coverage=reply.coverage,
        out_of_reach=reply.out_of_reach,
        unreadable=reply.unreadable,
        status=Status(reply.status),
        unchecked=unpack("unchecked", reply.unchecked, BOOL).copy() if reply.HasField("unchecked") else None,
        channels=Channels(
            *map(_floats, (channels.pose, channels.support, channels.overlap, channels.novelty))
        )
        if reply.HasField("channels")
        else None,
        missing=unpack("missing", reply.missing, F64, (None, 3)).copy()
        if reply.HasField("missing")
        else None,
        hindrance=unpack("hindrance", reply.hindrance, U8).copy() if reply.HasField("hindrance") else None,
        policy_logit=_floats(reply.policy_logit) if reply.HasField("policy_logit") else None,
        revision=reply.revision,
        queue_s=reply.queue_s,
        compute_s=reply.compute_s,
        batch_size=reply.batch_size,
    )


def _floats(data: bytes) -> np.ndarray:
    """A copy, so that the caller can write to it."""
    return unpack("scores", data, F32).copy()
