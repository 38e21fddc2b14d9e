"""What every reader is told, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from nextview_client import conventions
from nextview_client.inputs import DepthFrame, PointCloud
from nextview_client.intrinsics import Intrinsics
from nextview_client.thinning import thin_depth
from nextview_models.errors import InvalidInput
from nextview_models.mapping.camera import Camera

Z_UP = (0.0, 0.0, 1.0)

_TO_OPENCV = {"opengl": conventions.from_opengl, "ros": conventions.from_ros_body}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the recording. Each field is a flag of `nextview plan`."""

    frames: slice = field(default_factory=lambda: slice(None))
    max_frames: int = 100
    intrinsics: tuple[float, float, float, float] | None = None  # fx, fy, cx, cy
    depth_unit_m: float | None = None
    scale: float | None = None  # metres in a unit of the poses' positions
    trajectory: Path | None = None
    axes: str = "opencv"
    max_gap_s: float = 0.2
    depth_topic: str | None = None
    pose_topic: str | None = None
    world_frame: str | None = None

    def choose(self, usable: Sequence[bool] | np.ndarray) -> list[int]:
        """The numbers of the frames to read: evenly spread, and ending with the last."""
        numbers = np.sort(np.arange(len(usable))[self.frames])
        numbers = numbers[np.asarray(usable, bool)[numbers]]
        if not len(numbers):
            raise InvalidInput(f"--frames leaves no usable frame of the {len(usable)} in the recording")
        spread = np.linspace(len(numbers) - 1, 0, min(len(numbers), self.max_frames))[::-1]
        return numbers[np.rint(spread).astype(int)].tolist()

    def opencv(self, world_from_cameras: np.ndarray) -> np.ndarray:
        """For poses whose file does not say which way a camera's axes point."""
        return world_from_cameras if self.axes == "opencv" else _TO_OPENCV[self.axes](world_from_cameras)

    def scaled(self, world_from_cameras: np.ndarray) -> np.ndarray:
        poses = world_from_cameras.copy()
        poses[..., :3, 3] *= self.scale or 1.0
        return poses


@dataclass(frozen=True, eq=False)
class Recording:
    kind: str
    frames: Sequence[DepthFrame | PointCloud]  # oldest first; depth is thinned, float32 and in metres
    total: int  # frames in the files, read or not
    camera: Intrinsics  # for the candidates
    up: tuple[float, float, float] | None  # None where the world's axes are arbitrary
    notes: Sequence[str] = ()  # what the reader assumed or left out

    @property
    def world_from_sensors(self) -> np.ndarray:
        return np.array(
            [f.world_from_camera if isinstance(f, DepthFrame) else f.world_from_sensor for f in self.frames]
        )

    @cached_property
    def _clouds(self) -> list[np.ndarray]:
        return [_points(frame) for frame in self.frames]

    def sensor_points(self, at_most: int) -> list[np.ndarray]:
        """Each frame's readings as (n, 3) in its sensor's frame, about `at_most` in all."""
        rng, share = np.random.default_rng(0), max(at_most // len(self.frames), 1)
        return [c if len(c) <= share else c[rng.choice(len(c), share, replace=False)] for c in self._clouds]

    def world_points(self, at_most: int) -> list[np.ndarray]:
        pairs = zip(self.sensor_points(at_most), self.world_from_sensors, strict=True)
        return [points @ pose[:3, :3].T + pose[:3, 3] for points, pose in pairs]


def depth_frame(
    depth: np.ndarray, unit_m: float, world_from_camera: np.ndarray, camera: Intrinsics
) -> DepthFrame:
    """Thinned at once, so that a long recording never sits in memory at full size."""
    depth, camera = thin_depth(depth, camera)
    return DepthFrame(depth.astype(np.float32) * np.float32(unit_m), world_from_camera, camera)


def _points(frame: DepthFrame | PointCloud) -> np.ndarray:
    if isinstance(frame, PointCloud):
        return np.asarray(frame.points_m)
    depth = np.asarray(frame.depth)
    read = np.isfinite(depth) & (depth > 0)
    return Camera(**vars(frame.camera)).rays()[read] * depth[read, None]
