"""Poses, directions and boxes from the wire. A refusal names the likely mistake."""

import math
from collections.abc import Sequence

import numpy as np

from nextview_client.codec import F64, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.inputs import as_object_label
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.mapping.box import Box
from nextview_models.planning.rows import pose_faults

Z_UP = np.array([0.0, 0.0, 1.0])

_RIGID_TOLERANCE = 5e-3  # a rotation printed to three decimals passes
FARTHEST_M = 1e9
_SIDES_M = (1e-6, 1e6)
_IDENTITY = np.eye(3)


def read_pose(name: str, numbers: Sequence[float]) -> np.ndarray:
    """(4, 4). Checked in plain Python, which for one pose is several times quicker than NumPy."""
    m = _finite(name, numbers, 16)
    if not _is_last_row(m[12:]):
        cause = (
            "it looks transposed (column-major), as the translation belongs in the last column"
            if _is_last_row(m[3::4])
            else "it is not a rigid pose"
        )
        raise InvalidRequest(f"{name}: the last row is not (0, 0, 0, 1): {cause}")
    _check_rotation(name, m[0:3], m[4:7], m[8:11])
    return np.array(m).reshape(4, 4)


def read_table(name: str, data: bytes, most: int) -> np.ndarray:
    """(N, 4, 4), with its rows unchecked."""
    table = unpack(name, data, F64, (None, 4, 4))
    if len(table) > most:
        raise InvalidRequest(f"{name}: {len(table):,} rows are over the limit of {most:,}")
    return table


def read_sound_table(name: str, data: bytes, most: int) -> np.ndarray:
    """(N, 4, 4), every row a rigid pose."""
    table = read_table(name, data, most)
    unsound = (pose_faults(np.array(table)) > 0) | (np.abs(table) > FARTHEST_M).any((1, 2))
    # read_pose names the cause.
    for row in np.flatnonzero(unsound):
        read_pose(f"{name}[{row}]", table[row].ravel().tolist())
    return table


def read_up(world: pb.World) -> np.ndarray:
    if not world.up:
        return Z_UP
    up = _finite("up", world.up, 3)
    if (length := math.hypot(*up)) < 1e-9:
        raise InvalidRequest("up: a zero vector has no direction")
    return np.array(up) / length


def read_point(name: str, numbers: Sequence[float]) -> np.ndarray:
    return np.array(_finite(name, numbers, 3))


def read_target(target: pb.Target, name: str = "target") -> Box:
    center = read_point(f"{name}.center", target.center)
    extents = _finite(f"{name}.extents", target.extents, 3)
    if min(extents) < _SIDES_M[0]:
        raise InvalidRequest(
            f"{name}.extents: {extents} enclose no volume. They are the box's full side lengths"
        )
    if max(extents) > _SIDES_M[1]:
        raise InvalidRequest(f"{name}.extents: {extents} are too large to be side lengths in metres")
    rotation = _IDENTITY
    if target.world_from_box:
        r = _finite(f"{name}.rotation", target.world_from_box, 9)
        _check_rotation(f"{name}.rotation", r[0:3], r[3:6], r[6:9])
        rotation = np.array(r).reshape(3, 3)
    label = as_object_label(f"{name}.label", target.label) if target.HasField("label") else 0
    return Box(center, np.array(extents), rotation, label)


def _finite(name: str, numbers: Sequence[float], count: int) -> list[float]:
    if len(numbers) != count:
        raise InvalidRequest(f"{name}: expected {count} numbers, got {len(numbers)}")
    values = list(numbers[:])
    if not math.hypot(*values) <= FARTHEST_M:
        cause = f"a number beyond {FARTHEST_M:g}" if all(map(math.isfinite, values)) else "NaN or infinity"
        raise InvalidRequest(f"{name}: holds {cause}")
    return values


def _is_last_row(row: list[float]) -> bool:
    return math.dist(row, (0, 0, 0, 1)) < 1e-5


def _check_rotation(name: str, x: list[float], y: list[float], z: list[float]) -> None:
    lengths = math.hypot(*x), math.hypot(*y), math.hypot(*z)
    if max(lengths) > 1 + _RIGID_TOLERANCE or min(lengths) < 1 - _RIGID_TOLERANCE:
        raise InvalidRequest(
            f"{name}: not rigid: the rotation's rows are {min(lengths):.4g} to {max(lengths):.4g} long. "
            "Does it hold a scale, or come from a quaternion that is not of unit length?"
        )
    normal = x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]
    if math.dist(normal, [-c for c in z]) < 2 * _RIGID_TOLERANCE:
        raise InvalidRequest(
            f"{name}: mirrored: its determinant is -1. Is the frame left-handed, or one axis flipped?"
        )
    skew = abs(x[0] * y[0] + x[1] * y[1] + x[2] * y[2])
    if skew > 2 * _RIGID_TOLERANCE or math.dist(normal, z) >= 2 * _RIGID_TOLERANCE:
        raise InvalidRequest(f"{name}: not rigid: the rotation's axes are not at right angles")
