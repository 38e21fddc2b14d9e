"""The mistakes that the service names, put as flags of `nextview plan`."""

import itertools
import re
from dataclasses import replace

import numpy as np

from nextview_server.mistakes.misreadings import (
    MILLIMETRES,
    MISREADINGS,
    TRANSPOSED_ROTATION,
    WAY_OUT,
    WXYZ_AS_XYZW,
    XYZW_AS_WXYZ,
    Misreading,
)
from nextview_server.recordings.pose_convention import AXES, PoseConvention
from nextview_server.recordings.recording import Recording

_DEPTH_UNITS_M = np.array([1, 0.1, 0.01, 1 / 256, 1e-3, 5e-4, 2.5e-4, 2e-4, 1 / 6553.5, 1.25e-4, 1e-4, 1e-5])
_POSE_UNITS_M = np.array([1, 0.0254, 0.01, 1e-3])
_SAME_UNIT = 0.07
_USUAL_RANGE_M = (0.1, 50)
_HEADER = ". A first line such as 'timestamp x y z {}' gives a trajectory's order"
# The client's words in the service's messages, and what a user of the command can do in their place.
_FLAGS = {
    re.escape(f". {WAY_OUT}"): "",
    "Pass depth_unit_m": "Give --depth-unit",
    r"Or are they in the world's frame.*": "Give --depth-unit 0.001 if so",
    r"Pass that as open_scene's up\..*": "Give that as --up",
    re.escape(MILLIMETRES.cause): f"{MILLIMETRES.cause}: give --scale 0.001",
}


def misreadings(recording: Recording) -> list[Misreading]:
    """Each other way to read the recording's poses."""
    if (used := recording.convention) is None:
        return []
    others = []
    for (axes, body_from_camera), inverted in itertools.product(AXES.items(), (False, True)):
        other = replace(used, body_from_camera=body_from_camera, inverted=inverted)
        if inverted != used.inverted or not np.array_equal(body_from_camera, used.body_from_camera):
            inversion = " --invert-poses" if inverted else ", without --invert-poses" if used.inverted else ""
            kind = "camera-from-world" if inverted else "world-from-camera"
            others.append(_reread(used, other, f"are {kind} with {axes} axes: give --axes {axes}{inversion}"))
    return [
        *others,
        _in_file(used, WXYZ_AS_XYZW, _HEADER.format("qw qx qy qz")),
        _in_file(used, XYZW_AS_WXYZ, _HEADER.format("qx qy qz qw")),
        _in_file(used, TRANSPOSED_ROTATION, ""),
    ]


def _reread(used: PoseConvention, other: PoseConvention, cause: str) -> Misreading:
    return Misreading(lambda poses: other.world_from_cameras(used.matrices(poses)), cause)


def _in_file(used: PoseConvention, misreading: Misreading, advice: str) -> Misreading:
    """A mistake in the file's own numbers, before any change of axes."""
    return Misreading(
        lambda poses: used.world_from_cameras(misreading.undo(used.matrices(poses))),
        misreading.cause + advice,
    )


def unit_advice(recording: Recording, depth_factor: float) -> str:
    """Frames cannot tell a wrong unit of depth from one of the poses. A usual unit and range can."""
    range_m = np.median(np.linalg.norm(np.concatenate(recording.sensor_points(10_000)), axis=1))
    scale = (recording.convention.scale if recording.convention else 1.0) / depth_factor
    if recording.depth_unit_m:
        unit_m = _usual(recording.depth_unit_m * depth_factor, _DEPTH_UNITS_M)
        if unit_m and _USUAL_RANGE_M[0] < range_m * depth_factor < _USUAL_RANGE_M[1]:
            return f"depth has {1 / unit_m:g} units a metre: give --depth-unit {unit_m:g}"
    if usual := _usual(scale, _POSE_UNITS_M):
        return f"a unit of the poses is {usual:g} m: give --scale {usual:g}"
    return (
        f"a unit of the poses is about {scale:.3g} m, as from a monocular SLAM: give --scale {scale:.3g}. "
        f"If the poses are in metres, the depth unit is {depth_factor:.3g} times that in use (--depth-unit)"
    )


def _usual(unit_m: float, usual_m: np.ndarray) -> float | None:
    errors = np.abs(np.log(usual_m / unit_m))
    return float(usual_m[errors.argmin()]) if errors.min() < _SAME_UNIT else None


def in_flags(message: str, recording: Recording) -> str:
    """A refusal by the service. It never offers --no-check-conventions, which plans on the mistake."""
    for words, flags in _FLAGS.items():
        message = re.sub(words, flags, message)
    poses = recording.world_from_sensors
    for named in MISREADINGS[:-1]:
        if named.cause in message:
            same = (
                m.cause
                for m in misreadings(recording)
                if np.allclose(m.undo(poses), named.undo(poses), atol=1e-3)
            )
            message = message.replace(named.cause, next(same, named.cause.partition(":")[0]))
    return message
