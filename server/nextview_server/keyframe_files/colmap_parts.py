"""What the three files of a COLMAP model hold. Lengths are in the model's own, arbitrary unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nextview_client.conventions import from_camera_from_world, from_quaternion


@dataclass(frozen=True)
class ColmapCamera:
    model: str  # such as "PINHOLE" or "SIMPLE_RADIAL"
    width: int
    height: int
    params: tuple[float, ...]  # f, or fx and fy; cx and cy, where pixel centres are at halves; distortion


@dataclass(frozen=True, eq=False)
class ColmapImage:
    name: str
    camera_id: int
    world_from_camera: np.ndarray  # (4, 4), OpenCV axes

    @classmethod
    def of(cls, name: str, camera_id: int, camera_from_world: Sequence[float]) -> "ColmapImage":
        """From the file's seven numbers: a wxyz quaternion and a translation."""
        extrinsics = from_quaternion(camera_from_world[:4], camera_from_world[4:], order="wxyz")
        return cls(name, camera_id, from_camera_from_world(extrinsics))


class ColmapPoint(NamedTuple):
    id: int
    position: Sequence[float]
    image_ids: Sequence[int]


@dataclass(frozen=True, eq=False)
class ColmapPoints:
    """P points and their T observations. A track can name one image twice."""

    ids: np.ndarray  # (P,) int64
    positions: np.ndarray  # (P, 3) float64, in the world's frame
    track_point: np.ndarray  # (T,) int64 row of the point
    track_image: np.ndarray  # (T,) int64 id of the image

    @classmethod
    def of(cls, points: Sequence[ColmapPoint]) -> "ColmapPoints":
        return cls(
            np.array([point.id for point in points], np.int64),
            np.array([point.position for point in points], np.float64).reshape(-1, 3),
            np.repeat(np.arange(len(points)), [len(point.image_ids) for point in points]),
            np.array([image_id for point in points for image_id in point.image_ids], np.int64),
        )
