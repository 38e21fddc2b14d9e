"""A rectified pinhole camera with OpenCV axes."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Camera:
    """Pixel centres are at integer coordinates. The model is trained on images of about 160x120."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    min_depth_m: float = 0.0
    max_depth_m: float = math.inf
    stride: int = 1  # how many of the sensor's own pixels lie across one of these

    @property
    def pixel_solid_angle(self) -> float:
        """Of one of the sensor's own pixels, on the optical axis."""
        return 1 / (self.fx * self.fy * self.stride**2)

    def resampled(self, stride: int) -> "Camera":
        """The same field of view, with a pixel for every `stride` of the sensor's."""
        zoom = self.stride / stride
        width, height = int(self.width * zoom), int(self.height * zoom)
        cx, cy = (self.cx + 0.5) * zoom - 0.5, (self.cy + 0.5) * zoom - 0.5
        return Camera(
            width, height, self.fx * zoom, self.fy * zoom, cx, cy, self.min_depth_m, self.max_depth_m, stride
        )

    def rays(self) -> np.ndarray:
        """(height, width, 3) float32: each pixel's ray in the camera's frame, with z = 1."""
        rays = np.ones((self.height, self.width, 3), np.float32)
        rays[..., 0] = (np.arange(self.width) - self.cx) / self.fx
        rays[..., 1] = ((np.arange(self.height) - self.cy) / self.fy)[:, None]
        return rays


def facing(position: np.ndarray, aim: np.ndarray) -> np.ndarray:
    """(N, 4, 4) upright cameras at `position` (N, 3) that look at `aim`, in a frame with +Z up."""
    forward = aim - position
    forward /= np.linalg.norm(forward, axis=-1, keepdims=True)
    azimuth = np.arctan2(forward[:, 1], forward[:, 0])
    right = np.stack([np.sin(azimuth), -np.cos(azimuth), np.zeros_like(azimuth)], -1)
    poses = np.tile(np.eye(4), (len(position), 1, 1))
    poses[:, :3] = np.stack([right, np.cross(forward, right), forward, position], -1)
    return poses
