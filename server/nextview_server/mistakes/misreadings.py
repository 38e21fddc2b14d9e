"""Ways to get a pose wrong, each with its undoing, and what a sensible pose looks like."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_client.conventions import from_camera_from_world, from_opengl, from_ros_body, from_rotation
from nextview_client.errors import InvalidRequest

WAY_OUT = "If all is as it should be, open the scene with check_conventions=False"

_LEVEL_SINE = 0.35  # of the roll, 20 degrees
_STEEP_SINE = 0.9  # of the pitch, 64 degrees: from there down, a wrist camera's roll is arbitrary


@dataclass(frozen=True)
class Misreading:
    undo: Callable[[np.ndarray], np.ndarray]  # on (n, 4, 4)
    cause: str


def _from_millimetres(poses: np.ndarray) -> np.ndarray:
    return poses * np.array([[1, 1, 1, 1e-3]] * 3 + [[1, 1, 1, 1]])


def _roll_quaternions(poses: np.ndarray, places: int) -> np.ndarray:
    xyzw = np.roll(Rotation.from_matrix(poses[:, :3, :3]).as_quat(), places, axis=1)
    return from_rotation(Rotation.from_quat(xyzw).as_matrix(), poses[:, :3, 3])


def _transpose_rotations(poses: np.ndarray) -> np.ndarray:
    return from_rotation(poses[:, :3, :3].transpose(0, 2, 1), poses[:, :3, 3])


OPENGL = Misreading(from_opengl, "have OpenGL or ARKit axes (y up, z backward): use conventions.from_opengl")
INVERTED = Misreading(
    from_camera_from_world, "are inverted (camera-from-world): use conventions.from_camera_from_world"
)
ROS_BODY = Misreading(from_ros_body, "have ROS body axes (x forward, z up): use conventions.from_ros_body")
MILLIMETRES = Misreading(_from_millimetres, "have their positions in millimetres, not metres")
WXYZ_AS_XYZW = Misreading(
    lambda poses: _roll_quaternions(poses, -1), "come from wxyz quaternions that were read as xyzw"
)
XYZW_AS_WXYZ = Misreading(
    lambda poses: _roll_quaternions(poses, 1), "come from xyzw quaternions that were read as wxyz"
)
TRANSPOSED_ROTATION = Misreading(
    _transpose_rotations, "have transposed rotations, as from a column-major matrix or a JPL quaternion"
)

# Those that the target's place in the images can show.
MISREADINGS = (OPENGL, INVERTED, ROS_BODY, MILLIMETRES)
# Those that turn the cameras, which the frames' overlap can show.
TURNS = (OPENGL, INVERTED, ROS_BODY, WXYZ_AS_XYZW, XYZW_AS_WXYZ, TRANSPOSED_ROTATION)


def is_upright(poses: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(n,) bool: the horizon is about level in the image, and the right way up."""
    right, down, _ = (up @ poses[:, :3, :3]).T
    return np.abs(right) < -down * _LEVEL_SINE


def is_natural(poses: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(n,) bool: upright, or looking steeply down."""
    return is_upright(poses, up) | (poses[:, :3, 2] @ up < -_STEEP_SINE)


def is_varied(poses: np.ndarray) -> bool:
    """Whether the cameras are turned in at least three clearly different ways."""
    return len(np.unique(np.round(poses[:, :3, :3] * 2), axis=0)) >= 3


def cosines_to(point: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """(n,): of the angle between each optical axis and the way to `point`."""
    offsets = point - poses[:, :3, 3]
    return np.einsum("na,na->n", offsets, poses[:, :3, 2]) / np.maximum(
        np.linalg.norm(offsets, axis=1), 1e-12
    )


def refuse(message: str) -> NoReturn:
    raise InvalidRequest(f"{message}. {WAY_OUT}")
