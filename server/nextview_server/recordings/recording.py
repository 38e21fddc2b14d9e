"""What every reader is told, and what it gives."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from nextview_client.inputs import DepthFrame, PointCloud
from nextview_client.intrinsics import Intrinsics
from nextview_client.thinning import Image, kept_points, thin_image
from nextview_models.errors import InvalidInput
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.records import Record, cloud_record, depth_record
from nextview_server.recordings.pose_convention import AXES, PoseConvention

Z_UP = (0.0, 0.0, 1.0)
Y_UP = (0.0, 1.0, 0.0)
MILLIMETRE_M = 0.001
_KINECT = (525.0, 525.0, 319.5, 239.5)

Frame = DepthFrame | PointCloud


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the recording. Each field is a flag of `nextview plan`."""

    frames: slice = field(default_factory=lambda: slice(None))
    max_frames: int = 100
    intrinsics: tuple[float, float, float, float] | None = None  # fx, fy, cx, cy
    depth_unit_m: float | None = None
    min_depth_m: float = 0.0
    max_depth_m: float = math.inf
    scale: float | None = None  # metres in a unit of the poses' positions
    trajectory: Path | None = None
    axes: str | None = None
    invert_poses: bool = False
    max_gap_s: float = 0.2
    depth_topic: str | None = None
    pose_topic: str | None = None
    world_frame: str | None = None
    sensor_frame: str | None = None
    label: int | None = None  # masks are read only for a target that has one

    def choose(self, usable: Sequence[bool] | np.ndarray) -> list[int]:
        """The numbers of the frames to read: evenly spread, and ending with the last."""
        numbers = np.sort(np.arange(len(usable))[self.frames])
        numbers = numbers[np.asarray(usable, bool)[numbers]]
        if not len(numbers):
            raise InvalidInput(f"--frames leaves no usable frame of the {len(usable)} in the recording")
        spread = np.linspace(len(numbers) - 1, 0, min(len(numbers), self.max_frames))[::-1]
        return numbers[np.rint(spread).astype(int)].tolist()

    def convention(
        self, body_from_camera: np.ndarray = AXES["opencv"], assumed: bool = False
    ) -> PoseConvention:
        """The layout's own, unless flags say otherwise."""
        return PoseConvention(
            AXES[self.axes] if self.axes else body_from_camera,
            self.invert_poses,
            self.scale or 1.0,
            assumed and not (self.axes or self.invert_poses),
        )

    def camera_for_clouds(self, notes: list[str]) -> Intrinsics:
        notes.append("candidates are scored for a 640x480 depth camera (--intrinsics)")
        return Intrinsics(640, 480, *self.intrinsics or _KINECT)

    def in_range(self, camera: Intrinsics) -> Intrinsics:
        return replace(camera, min_depth_m=self.min_depth_m, max_depth_m=self.max_depth_m)

    def depth_frame(
        self, depth: np.ndarray, unit_m: float, world_from_camera: np.ndarray, camera: Intrinsics
    ) -> DepthFrame:
        """In float32 metres, with only the readings between --min-depth and --max-depth."""
        depth_m = depth.astype(np.float32) * np.float32(unit_m)
        if depth.dtype.kind != "f":
            depth_m[depth == np.iinfo(depth.dtype).max] = 0  # many drivers' mark for no reading
        depth_m[depth_m < self.min_depth_m] = 0
        depth_m[depth_m > self.max_depth_m] = np.inf
        # With a unit, the server does not ask whether far readings are millimetres.
        return DepthFrame(
            depth_m, world_from_camera, self.in_range(camera), 1.0 if self.depth_unit_m else None
        )

    def cloud(self, points_m: np.ndarray, world_from_sensor: np.ndarray) -> PointCloud:
        ranges_m = np.linalg.norm(points_m, axis=1)
        return PointCloud(
            points_m[(ranges_m >= self.min_depth_m) & (ranges_m <= self.max_depth_m)], world_from_sensor
        )


@dataclass(frozen=True, eq=False)
class Recording:
    kind: str
    load: Callable[[], Iterable[Frame]]  # reads the chosen frames at full size, oldest first
    total: int  # frames in the files, read or not
    camera: Intrinsics  # for the candidates
    up: tuple[float, float, float] | None  # None where the world's axes are arbitrary
    notes: Sequence[str] = ()  # what the reader assumed or left out
    depth_unit_m: float | None = None  # as read; None where --depth-unit has no effect
    convention: PoseConvention | None = None  # as read; None where --axes has no effect
    saved_scene: Path | None = None  # the server loads this file, and is not sent the frames

    @cached_property
    def frames(self) -> list[Frame]:
        """Thinned, for checks and pictures, so that a long recording never sits in memory at full size."""
        return [_thinned(frame) for frame in self.load()]

    @cached_property
    def records(self) -> list[Record]:
        return [_record(frame) for frame in self.frames]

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


def _thinned(frame: Frame) -> Frame:
    labels = None if frame.labels is None else np.asarray(frame.labels)
    if isinstance(frame, PointCloud):
        points_m = np.asarray(frame.points_m)
        rows = kept_points(points_m)
        return PointCloud(points_m[rows], frame.world_from_sensor, None if labels is None else labels[rows])
    image = thin_image(Image(np.asarray(frame.depth), frame.camera, labels))
    return replace(frame, depth=image.depth, camera=image.camera, labels=image.labels)


def _record(frame: Frame) -> Record:
    labels = None if frame.labels is None else np.asarray(frame.labels, np.int32)
    if isinstance(frame, DepthFrame):
        pose = np.asarray(frame.world_from_camera)
        return depth_record(np.asarray(frame.depth), pose, Camera(**vars(frame.camera)), labels)
    return cloud_record(np.asarray(frame.points_m), np.asarray(frame.world_from_sensor), labels)


def _points(frame: Frame) -> np.ndarray:
    if isinstance(frame, PointCloud):
        return np.asarray(frame.points_m)
    depth = np.asarray(frame.depth)
    read = np.isfinite(depth) & (depth > 0)
    return Camera(**vars(frame.camera)).rays()[read] * depth[read, None]
