"""What a robot describes: its camera, its target and what it saw. Each knows its message on the wire."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from nextview_client.codec import F32, F64, U16, as_array, as_number, expect, pack
from nextview_client.errors import InvalidRequest
from nextview_client.intrinsics import Intrinsics
from nextview_client.thinning import thin_cloud, thin_depth
from nextview_client.v1 import planning_pb2 as pb


@dataclass(frozen=True, eq=False)
class Target:
    """The box around the object to scan, in the world's frame."""

    center: ArrayLike  # (3,) metres
    extents: ArrayLike  # (3,) full side lengths, metres
    rotation: ArrayLike | None = None  # (3, 3) world-from-box; None for the world's axes

    def write(self, message: pb.Target) -> None:
        message.center.extend(numbers("target.center", self.center, 3))
        message.extents.extend(numbers("target.extents", self.extents, 3))
        if self.rotation is not None:
            message.world_from_box.extend(numbers("target.rotation", self.rotation, 3, 3))


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Depth along the optical axis. 0 and NaN mean no reading, and +inf means nothing in range."""

    depth: ArrayLike  # (height, width), in metres unless depth_unit_m is given
    world_from_camera: ArrayLike  # (4, 4), OpenCV axes
    camera: Intrinsics
    depth_unit_m: float | None = None  # 0.001 for millimetres; integer depth needs it

    def write(self, message: pb.Observation) -> None:
        depth = as_array("depth", self.depth, (None, None))
        if depth.dtype.kind != "f" and self.depth_unit_m is None:
            raise InvalidRequest(
                f"depth: {depth.dtype} depth has no scale. Pass depth_unit_m (0.001 for millimetres), "
                "or send float metres"
            )
        depth, camera = thin_depth(depth, expect("camera", self.camera, Intrinsics))
        message.world_from_sensor.extend(numbers("world_from_camera", self.world_from_camera, 4, 4))
        camera.write(message.depth.camera)
        if depth.dtype == U16:
            message.depth.uint16 = pack(depth, U16)
        else:
            message.depth.float32 = pack(depth, F32)
        if self.depth_unit_m is not None:
            message.depth.unit_m = as_number("depth_unit_m", self.depth_unit_m)


@dataclass(frozen=True, eq=False)
class PointCloud:
    """What a LiDAR or a sparse SLAM saw from one place."""

    points_m: ArrayLike  # (n, 3), in the sensor's frame
    world_from_sensor: ArrayLike  # (4, 4)

    def write(self, message: pb.Observation) -> None:
        message.cloud.points_m = pack(thin_cloud(as_array("points_m", self.points_m, (None, 3))), F32)
        message.world_from_sensor.extend(numbers("world_from_sensor", self.world_from_sensor, 4, 4))


def world_message(up: ArrayLike | None, check_conventions: bool) -> pb.World:
    return pb.World(
        up=() if up is None else numbers("up", up, 3), skip_convention_checks=not check_conventions
    )


def numbers(name: str, value: ArrayLike, *shape: int) -> list[float]:
    return as_array(name, value, shape, F64).ravel().tolist()
