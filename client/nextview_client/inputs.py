"""What a robot describes: its camera, its target and what it saw. Each knows its message on the wire."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.codec import F32, F64, I32, U16, as_array, as_number, expect, pack
from nextview_client.errors import InvalidRequest
from nextview_client.intrinsics import Intrinsics
from nextview_client.thinning import Image, detail_of, kept_points, thin_image
from nextview_client.v1 import planning_pb2 as pb

BODY = -1  # the label of the robot's own body
_LARGEST_LABEL = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Target:
    """The box around the object to scan, in the world's frame."""

    center: ArrayLike  # (3,) metres
    extents: ArrayLike  # (3,) full side lengths, metres
    rotation: ArrayLike | None = None  # (3, 3) world-from-box; None for the world's axes
    label: int | None = None  # only this object of the frames' labels is the target; None for all in the box

    def write(self, message: pb.Target) -> None:
        message.center.extend(numbers("target.center", self.center, 3))
        message.extents.extend(numbers("target.extents", self.extents, 3))
        if self.rotation is not None:
            message.world_from_box.extend(numbers("target.rotation", self.rotation, 3, 3))
        if self.label is not None:
            message.label = as_object_label("target.label", self.label)

    @classmethod
    def read(cls, message: pb.Target) -> "Target":
        rotation = np.reshape(message.world_from_box[:], (3, 3)) if message.world_from_box else None
        return cls(np.array(message.center[:]), np.array(message.extents[:]), rotation, message.label or None)


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Depth along the optical axis. 0 and NaN mean no reading, and +inf means nothing in range."""

    depth: ArrayLike  # (height, width), in metres unless depth_unit_m is given
    world_from_camera: ArrayLike  # (4, 4), OpenCV axes
    camera: Intrinsics
    depth_unit_m: float | None = None  # 0.001 for millimetres; integer depth needs it
    labels: ArrayLike | None = (
        None  # (height, width): k > 0 is object k, 0 anything else, -1 the robot itself
    )

    def write(self, message: pb.Observation) -> None:
        depth = as_array("depth", self.depth, (None, None))
        if depth.dtype.kind != "f" and self.depth_unit_m is None:
            raise InvalidRequest(
                f"depth: {depth.dtype} depth has no scale. Pass depth_unit_m (0.001 for millimetres), "
                "or send float metres"
            )
        image = Image(depth, expect("camera", self.camera, Intrinsics), _as_labels(self.labels, depth.shape))
        self._write_image(message.depth, thin_image(image))
        if detail := detail_of(image):
            self._write_image(message.depth.detail, detail)
        message.world_from_sensor.extend(numbers("world_from_camera", self.world_from_camera, 4, 4))

    def _write_image(self, message: pb.DepthImage, image: Image) -> None:
        image.camera.write(message.camera)
        if image.depth.dtype == U16:
            message.uint16 = pack(image.depth, U16)
        else:
            message.float32 = pack(image.depth, F32)
        if self.depth_unit_m is not None:
            message.unit_m = as_number("depth_unit_m", self.depth_unit_m)
        if image.labels is not None:
            message.labels = pack(image.labels, I32)


@dataclass(frozen=True, eq=False)
class PointCloud:
    """What a LiDAR or a sparse SLAM saw from one place."""

    points_m: ArrayLike  # (n, 3), in the sensor's frame
    world_from_sensor: ArrayLike  # (4, 4)
    labels: ArrayLike | None = None  # (n,), as a DepthFrame's

    def write(self, message: pb.Observation) -> None:
        points_m = as_array("points_m", self.points_m, (None, 3))
        rows, labels = kept_points(points_m), _as_labels(self.labels, (len(points_m),))
        message.cloud.points_m = pack(points_m[rows], F32)
        if labels is not None:
            message.cloud.labels = pack(labels[rows], I32)
        message.world_from_sensor.extend(numbers("world_from_sensor", self.world_from_sensor, 4, 4))


def as_object_label(name: str, value: object) -> int:
    if not isinstance(value, int | np.integer | np.bool_) or not 0 < value <= _LARGEST_LABEL:
        raise InvalidRequest(f"{name}: {value!r} is no object's label. Those are whole numbers from 1")
    return int(value)


def check_labels(labels: np.ndarray) -> None:
    if labels.size and not BODY <= int(labels.min()) <= int(labels.max()) <= _LARGEST_LABEL:
        raise InvalidRequest(
            f"labels: they run from {labels.min()} to {labels.max()}. An object's is from 1 to "
            f"{_LARGEST_LABEL:,}, the background's is 0, and the robot's own body's is {BODY}"
        )


def _as_labels(value: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray | None:
    if value is None:
        return None
    labels = as_array("labels", value, shape)
    if labels.dtype.kind == "f" and labels.size:
        raise InvalidRequest(f"labels: expected integers or booleans, got {labels.dtype} values")
    check_labels(labels)
    return labels


def world_message(up: ArrayLike | None, check_conventions: bool) -> pb.World:
    return pb.World(
        up=() if up is None else numbers("up", up, 3), skip_convention_checks=not check_conventions
    )


def numbers(name: str, value: ArrayLike, *shape: int) -> list[float]:
    return as_array(name, value, shape, F64).ravel().tolist()
