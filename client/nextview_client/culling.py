"""The options of a cull, its report, and a cull of views that are all given at once."""

import enum
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np

from nextview_client.codec import as_count, as_integers, as_number, expect
from nextview_client.errors import InvalidRequest
from nextview_client.transport import Transport
from nextview_client.v1 import culling_pb2 as pb
from nextview_client.views import PIECE_BYTES, Views

CULL_TIMEOUT_S = 600.0  # fits the largest cull that a server takes


class CullOptions(TypedDict, total=False):
    """The keywords of every cull. None is the same as leaving one out."""

    tau: float | None  # 0.3: the most that a culled view may be left unexplained
    objective: str | None  # "unique", "minimax", "total-loss" or "landmarks": which view goes first
    keep: int | None  # cull down to this many, whatever tau and min_keyframes say
    min_keyframes: int | None  # 10
    protect_first: bool | None  # True: the oldest alive view stays
    protect_last: int | None  # 1: this many of the newest alive views stay
    max_per_call: int | None
    protected: Iterable[Any] | None  # ids that explain others, and never go
    window: Iterable[Any] | None  # the only ids that may go
    min_shared: int | None  # 15: with landmarks, never split the graph of views that share this many


class Stop(enum.IntEnum):
    """Why no further view went. Of the first four, the first that applies is given."""

    KEEP = pb.STOP_KEEP
    MIN_KEYFRAMES = pb.STOP_MIN_KEYFRAMES
    MAX_PER_CALL = pb.STOP_MAX_PER_CALL
    NO_CANDIDATES = pb.STOP_NO_CANDIDATES  # every alive view is protected or outside the window
    BUDGET = pb.STOP_BUDGET  # any further cull would break the bound
    MIN_SHARED = pb.STOP_MIN_SHARED  # a view is within the bound, but the graph would split without it


@dataclass(frozen=True)
class Forgotten:
    """The keyframes that a live set has let go of so far, to make room."""

    culled: int = 0  # how many culled ones it no longer holds
    archived: int = 0  # how many kept ones it will never cull; they are the first of `kept`
    worst_unexplained: float = 0.0  # an upper bound for those culled ones; 1 if there is no promise


@dataclass(frozen=True, eq=False)
class CullReport:
    """The first four arrays have an entry for each cull, in cull order."""

    culled: np.ndarray  # ids
    unique_information: np.ndarray  # the view's variance given the others, when it went
    score: np.ndarray  # the objective's winning score
    worst_after: np.ndarray  # the most unexplained of all culled views, right after
    kept: np.ndarray  # ids, oldest first
    worst_unexplained: float  # of all culled views, earlier ones included, but for those `forgotten`
    stop: Stop
    repairs: tuple[str, ...]  # what was done to the kernel, in words
    queue_s: float
    compute_s: float
    forgotten: Forgotten = Forgotten()


def cull_request(
    options: CullOptions, ids_of: Callable[[str, Any], np.ndarray] = as_integers
) -> pb.CullHistoryRequest:
    request = pb.CullHistoryRequest()
    message = request.options
    for name, value in options.items():
        match name:
            case _ if name not in CullOptions.__annotations__:
                raise TypeError(f"unexpected keyword argument {name!r}")
            case _ if value is None:
                pass
            case "tau":
                message.tau = as_number(name, value)
            case "objective":
                message.objective = expect(name, value, str)
            case "protect_first":
                message.protect_first = bool(value)
            case "protected":
                message.protected_ids.extend(ids_of(name, value).tolist())
            case "window":
                message.window.SetInParent()
                message.window.ids.extend(ids_of(name, value).tolist())
            case _:
                setattr(message, name, as_count(name, value))
    return request


def read_report(reply: pb.CullReport) -> CullReport:
    return CullReport(
        culled=np.array(reply.culled[:], np.int64),
        unique_information=np.array(reply.unique_information[:]),
        score=np.array(reply.score[:]),
        worst_after=np.array(reply.worst_after[:]),
        kept=np.array(reply.kept[:], np.int64),
        worst_unexplained=reply.worst_unexplained,
        stop=Stop(reply.stop),
        repairs=tuple(reply.repairs),
        queue_s=reply.queue_s,
        compute_s=reply.compute_s,
    )


async def cull_views(
    transport: Transport,
    views: Views,
    ids: Iterable[Hashable] | None,
    history: Iterable[Hashable] | None,
    centered: bool,
    options: CullOptions,
    deadline: float,
) -> CullReport:
    names = None if ids is None else _Names(ids, views.header.count)
    ids_of = as_integers if names is None else names.rows
    request = cull_request(options, ids_of)
    request.centered = bool(centered)
    request.history_ids.extend(() if history is None else ids_of("history", history).tolist())

    def upload() -> Iterator[pb.CullUpload]:
        yield pb.CullUpload(request=request)
        yield from (pb.CullUpload(data=piece) for piece in views.pieces())

    if views.data.nbytes <= PIECE_BYTES:
        request.views.CopyFrom(views.message())
        report = read_report(await transport.call("CullHistory", request, deadline))
    else:
        request.views.CopyFrom(views.header)
        report = read_report(await transport.call("UploadAndCull", upload, deadline))
    return (
        report
        if names is None
        else replace(report, culled=names.ids[report.culled], kept=names.ids[report.kept])
    )


class _Names:
    """The caller's ids may be file names or timestamps too, so the server sees row numbers."""

    def __init__(self, ids: Iterable[Hashable], views: int) -> None:
        listed = _listed("ids", ids)
        if len(listed) != views:
            raise InvalidRequest(f"ids: {len(listed)} ids for {views} views")
        self._rows = {id: row for row, id in enumerate(listed)}
        if len(self._rows) < views:
            repeated = next(id for row, id in enumerate(listed) if self._rows[id] != row)
            raise InvalidRequest(f"ids: duplicate id {repeated!r}")
        self.ids = np.empty(views, object)
        for row, id in enumerate(listed):
            self.ids[row] = id
        if all(isinstance(id, int | np.integer) and -(1 << 63) <= id < 1 << 63 for id in listed):
            self.ids = self.ids.astype(np.int64)

    def rows(self, name: str, ids: Iterable[Hashable]) -> np.ndarray:
        try:
            return np.array([self._rows[id] for id in _listed(name, ids)], np.int64)
        except KeyError as error:
            raise InvalidRequest(f"{name}: unknown id {error}") from None


def _listed(name: str, ids: Any) -> list[Hashable]:
    ids = ids.tolist() if isinstance(ids, np.ndarray) else ids
    listed = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else None
    if listed is None or not all(isinstance(id, Hashable) for id in listed):
        raise InvalidRequest(f"{name}: expected a list of ids, such as numbers or names")
    return listed
