"""How a file's matrices relate to world-from-camera poses with OpenCV axes."""

from dataclasses import dataclass

import numpy as np

from nextview_client.conventions import from_camera_from_world, from_opengl, from_ros_body

# For each value of --axes, the transform from OpenCV's camera axes to those.
AXES = {"opencv": np.eye(4), "opengl": from_opengl(np.eye(4)), "ros": from_ros_body(np.eye(4))}


@dataclass(frozen=True, eq=False)
class PoseConvention:
    """The body is what the file gives the poses of: the camera in some axes, or a robot that carries it."""

    body_from_camera: np.ndarray  # (4, 4)
    inverted: bool = False  # the file holds body-from-world
    scale: float = 1.0  # metres in a unit of its positions
    assumed: bool = False  # neither the layout nor the user stated it, so the frames must bear it out

    def world_from_cameras(self, matrices: np.ndarray) -> np.ndarray:
        poses = _scaled(matrices, self.scale)
        return (from_camera_from_world(poses) if self.inverted else poses) @ self.body_from_camera

    def matrices(self, world_from_cameras: np.ndarray) -> np.ndarray:
        """The reverse: what the file holds."""
        poses = world_from_cameras @ np.linalg.inv(self.body_from_camera)
        return _scaled(from_camera_from_world(poses) if self.inverted else poses, 1 / self.scale)


def _scaled(matrices: np.ndarray, scale: float) -> np.ndarray:
    scaled = matrices.copy()
    scaled[..., :3, 3] *= scale
    return scaled
