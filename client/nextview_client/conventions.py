"""Other systems' poses as nextview takes them: float64 (..., 4, 4) world-from-camera, with OpenCV axes.

OpenCV axes are x right, y down and z forward. Every function takes one pose or any stack of them, and
passes NaN through, so that a lost pose stays a masked row. None of them changes the world's axes: name the
world's up vector when you open the scene.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.errors import InvalidRequest

# The columns of each are OpenCV's right, down and forward in the other system's camera axes.
_OPENGL_FROM_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])
_PYTORCH3D_FROM_OPENCV = np.diag([-1.0, -1.0, 1.0, 1.0])
_BODY_FROM_OPENCV = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])

# Wide enough for quaternions printed with two decimals; a position or Euler angles in their place is not.
_UNIT_TOLERANCE = 0.02


def from_rotation(rotation: ArrayLike, position: ArrayLike) -> np.ndarray:
    """The transform x -> rotation @ x + position, from (..., 3, 3) and (..., 3)."""
    turn, shift = _array("rotation", rotation, 3, 3), _array("position", position, 3)
    try:
        batch = np.broadcast_shapes(turn.shape[:-2], shift.shape[:-1])
    except ValueError:
        raise InvalidRequest(
            f"{turn.shape[:-2]} rotations do not match {shift.shape[:-1]} positions"
        ) from None
    transform = np.zeros((*batch, 4, 4))
    transform[..., :3, :3], transform[..., :3, 3], transform[..., 3, 3] = turn, shift, 1
    return transform


def from_quaternion(
    quaternion: ArrayLike, position: ArrayLike, *, order: Literal["xyzw", "wxyz"]
) -> np.ndarray:
    """From Hamilton quaternions (..., 4). ROS, TUM and SciPy write `xyzw`; COLMAP and EuRoC write `wxyz`."""
    if order not in ("xyzw", "wxyz"):
        raise InvalidRequest(f"order must be 'xyzw' or 'wxyz', not {order!r}")
    q = _array("quaternion", quaternion, 4)
    length = np.linalg.norm(q, axis=-1, keepdims=True)
    wrong = length[np.abs(length - 1) > _UNIT_TOLERANCE]
    if wrong.size:
        raise InvalidRequest(
            f"quaternion has length {wrong[0]:.4g}, not 1: are these the right four columns?"
        )
    q = (q / length)[..., [order.index(part) for part in "wxyz"]]
    # Each axis e turns to e + 2 v x (v x e + w e).
    w, v, axes = q[..., None, :1], q[..., None, 1:], np.eye(3)
    turned = axes + 2 * np.cross(v, np.cross(v, axes) + w * axes)
    return from_rotation(turned.swapaxes(-1, -2), position)


def from_camera_from_world(camera_from_world: ArrayLike) -> np.ndarray:
    """From extrinsics (..., 4, 4): ORB-SLAM's `Tcw`, COLMAP's `cam_from_world`, OpenCV's `solvePnP`."""
    extrinsics = _transform("camera_from_world", camera_from_world)
    rotation = extrinsics[..., :3, :3].swapaxes(-1, -2)
    return from_rotation(rotation, -(rotation @ extrinsics[..., :3, 3:])[..., 0])


def from_opengl(world_from_camera: ArrayLike) -> np.ndarray:
    """From (..., 4, 4) with x right, y up and z backward: OpenGL, ARKit, ARCore, Blender, NeRF files."""
    return _transform("world_from_camera", world_from_camera) @ _OPENGL_FROM_OPENCV


def from_ros_body(world_from_body: ArrayLike) -> np.ndarray:
    """From (..., 4, 4) with x forward, y left and z up, as in `camera_link` (not `_optical_frame`)."""
    return _transform("world_from_body", world_from_body) @ _BODY_FROM_OPENCV


def from_pytorch3d(rotation: ArrayLike, translation: ArrayLike) -> np.ndarray:
    """From a camera's `R` (..., 3, 3) and `T` (..., 3): x_view = x_world @ R + T, with x left and y up."""
    view_from_world = from_rotation(_array("rotation", rotation, 3, 3).swapaxes(-1, -2), translation)
    return from_camera_from_world(view_from_world) @ _PYTORCH3D_FROM_OPENCV


def from_pose_tw(pose_tw: ArrayLike) -> np.ndarray:
    """From Aria's `PoseTW` (..., 12): nine row-major rotation numbers, then three of translation."""
    numbers = _array("pose_tw", pose_tw, 12)
    batch = numbers.shape[:-1]
    rotation = numbers[..., :9].reshape(*batch, 3, 3)
    as_3x4 = numbers.reshape(*batch, 3, 4)[..., :3]
    if (_skew(rotation) > _UNIT_TOLERANCE)[_skew(as_3x4) < 1e-4].any():
        raise InvalidRequest("pose_tw looks like a flattened 3x4 matrix; PoseTW has its translation last")
    return from_rotation(rotation, numbers[..., 9:])


def to_opengl(world_from_camera: ArrayLike) -> np.ndarray:
    """The inverse of `from_opengl`, to draw a chosen view."""
    return _transform("world_from_camera", world_from_camera) @ _OPENGL_FROM_OPENCV.T


def to_ros_body(world_from_camera: ArrayLike) -> np.ndarray:
    """The inverse of `from_ros_body`, to send a chosen view to a controller."""
    return _transform("world_from_camera", world_from_camera) @ _BODY_FROM_OPENCV.T


def _skew(rotation: np.ndarray) -> np.ndarray:
    return np.abs(rotation @ rotation.swapaxes(-1, -2) - np.eye(3)).max((-2, -1))


def _transform(name: str, value: ArrayLike) -> np.ndarray:
    transform = _array(name, value, 4, 4)
    if (np.abs(transform[..., 3, :] - (0, 0, 0, 1)) > 1e-4).any():
        raise InvalidRequest(f"{name} has a last row that is not (0, 0, 0, 1): is it transposed?")
    return transform


def _array(name: str, value: ArrayLike, *tail: int) -> np.ndarray:
    try:
        array = np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidRequest(f"{name} is not an array of numbers: {error}") from None
    if array.shape[-len(tail) :] != tail:
        raise InvalidRequest(f"{name} must have shape (..., {', '.join(map(str, tail))}), not {array.shape}")
    return array
