"""Views and cull options from the wire, and a report back."""

import math

import numpy as np

from nextview_client.codec import F32, F64, I64, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.v1 import culling_pb2 as pb
from nextview_client.views import split_landmarks
from nextview_models.culling import (
    CullOptions,
    CullReport,
    Descriptors,
    Features,
    Forgotten,
    Landmarks,
    Matrix,
)
from nextview_models.culling.limits import check_size
from nextview_server.wire.ids import read_ids

_SCALARS = (
    "tau",
    "objective",
    "keep",
    "min_keyframes",
    "protect_first",
    "protect_last",
    "max_per_call",
    "min_shared",
)
_FORGOTTEN_SCALARS = ("culled", "archived", "worst_unexplained", "lowest_id", "highest_id")
_MOST_FORGOTTEN = 1 << 62  # leaves room to count on within the wire's 64 bits


def data_layout(views: pb.Views) -> tuple[np.dtype, tuple[int, ...]]:
    """What `views.data` must be. Views over a limit are refused here, before any of it is read."""
    floats = F64 if views.float64 else F32
    match views.kind:
        case pb.Views.KIND_KERNEL:
            check_size("kernel", views.count)
            return floats, (views.count, views.count)
        case pb.Views.KIND_DESCRIPTORS:
            check_size("descriptors", views.count, views.count * views.columns)
            return floats, (views.count, views.columns)
        case pb.Views.KIND_LANDMARKS:
            if len(views.landmark_counts) != views.count:
                raise InvalidRequest(
                    f"landmark_counts: {len(views.landmark_counts)} counts for {views.count} views"
                )
            check_size("landmarks", views.count)
            check_size("landmarks", views.count, total := sum(views.landmark_counts))
            return I64, (total,)
    raise InvalidRequest("views.kind: expected a kernel, descriptors or landmarks")


def data_bytes(views: pb.Views) -> int:
    dtype, shape = data_layout(views)
    return dtype.itemsize * math.prod(shape)


def read_views(views: pb.Views, uploaded: np.ndarray | None = None) -> Matrix | Features:
    """`uploaded` holds the bytes of `views.data`, if they came apart from it."""
    values = unpack("views.data", views.data if uploaded is None else uploaded.data, *data_layout(views))
    if views.kind == pb.Views.KIND_KERNEL:
        return Matrix(values, views.metric or "similarity")
    if views.kind == pb.Views.KIND_DESCRIPTORS:
        return Descriptors.of(values)
    return Landmarks.of(split_landmarks(views, values))


def read_features(views: pb.Views) -> Features:
    features = read_views(views)
    if not isinstance(features, Features):
        raise InvalidRequest("views.kind: a keyframe set takes descriptors or landmarks, not a kernel")
    return features


def read_options(options: pb.CullOptions) -> CullOptions:
    given = {name: getattr(options, name) for name in _SCALARS if options.HasField(name)}
    window = read_ids(options.window.ids) if options.HasField("window") else None
    return CullOptions(**given, protected=read_ids(options.protected_ids), window=window)


def report_message(report: CullReport) -> pb.CullReport:
    return pb.CullReport(
        culled=report.culled.tolist(),
        unique_information=report.unique_information.tolist(),
        score=report.score.tolist(),
        worst_after=report.worst_after.tolist(),
        kept=report.kept.tolist(),
        worst_unexplained=report.worst_unexplained,
        stop=f"STOP_{report.stop.name}",
        repairs=report.repairs,
        dropped_ids=report.dropped.tolist(),
    )


def read_forgotten(message: pb.Forgotten) -> Forgotten:
    if max(message.culled, message.archived) > _MOST_FORGOTTEN:
        raise InvalidRequest("forgotten: more keyframes than a set can have counted")
    given = {name: getattr(message, name) for name in _FORGOTTEN_SCALARS}
    return Forgotten(**given, pinned=read_ids(message.pinned_ids))


def forgotten_message(forgotten: Forgotten) -> pb.Forgotten:
    given = {name: getattr(forgotten, name) for name in _FORGOTTEN_SCALARS}
    return pb.Forgotten(**given, pinned_ids=forgotten.pinned.tolist())
