"""The pinhole camera, as callers give it and as it travels."""

import math
from dataclasses import dataclass

from nextview_client.codec import as_count, as_number
from nextview_client.errors import InvalidRequest
from nextview_client.v1 import planning_pb2 as pb

MAX_PIXELS = 1 << 24
FARTHEST_READING_M = 1e9  # some drivers write the largest float for infinity
_WIDEST_TANGENT = 12.0  # 85 degrees from the optical axis
_NARROWEST_TANGENT = 1e-4
_WIDEST_STRIDE = 4096


@dataclass(frozen=True)
class Intrinsics:
    """A rectified pinhole camera, in pixels. Pixel centres are at integer coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    min_depth_m: float = 0.0  # a nearer reading is no reading
    max_depth_m: float = math.inf  # a farther reading is free space
    stride: int = 1  # if the image was thinned: how many of the sensor's own pixels lie across one of these

    def __post_init__(self) -> None:
        if self.max_depth_m is None or as_number("camera.max_depth_m", self.max_depth_m) > FARTHEST_READING_M:
            object.__setattr__(self, "max_depth_m", math.inf)
        for name, value in vars(self).items():
            convert = as_count if name in ("width", "height", "stride") else as_number
            object.__setattr__(self, name, convert(f"camera.{name}", value))
        self._check_image()
        if not 1 <= self.stride <= _WIDEST_STRIDE:
            raise InvalidRequest(f"camera.stride: {self.stride} is outside 1 to {_WIDEST_STRIDE:,}")
        if not 0 <= self.min_depth_m < min(self.max_depth_m, FARTHEST_READING_M):
            raise InvalidRequest(
                f"camera: min_depth_m {self.min_depth_m:g} and max_depth_m {self.max_depth_m:g} are no range"
            )

    def _check_image(self) -> None:
        size = f"{self.width}x{self.height}"
        if not 0 < self.width * self.height <= MAX_PIXELS:
            raise InvalidRequest(f"camera: {size} is outside the limit of 1 to {MAX_PIXELS:,} pixels")
        for axis, length, focal, centre in (
            ("x", self.width, self.fx, self.cx),
            ("y", self.height, self.fy, self.cy),
        ):
            if not (focal > 0 and _NARROWEST_TANGENT < length / 2 / focal < _WIDEST_TANGENT):
                raise InvalidRequest(
                    f"camera.f{axis}: {focal:g} is no focal length for a {size} image. "
                    "It is positive, and in pixels"
                )
            if not abs(centre - length / 2) / focal < _WIDEST_TANGENT:
                raise InvalidRequest(f"camera.c{axis}: {centre:g} is nowhere near the {size} image")
        # A crop can leave the principal point outside on one axis. On both, the image has been resized.
        if self.cx >= self.width - 1 > 0 and self.cy >= self.height - 1 > 0:
            raise InvalidRequest(
                f"camera: the principal point ({self.cx:g}, {self.cy:g}) is outside the {size} image. "
                "These intrinsics look like those of a larger image: scale fx, fy, cx and cy to this one"
            )

    def write(self, message: pb.Intrinsics) -> None:
        for name, value in vars(self).items():
            setattr(message, name, value)

    @classmethod
    def read(cls, message: pb.Intrinsics) -> "Intrinsics":
        far = message.max_depth_m if message.HasField("max_depth_m") else math.inf
        pinhole = (message.fx, message.fy, message.cx, message.cy)
        return cls(message.width, message.height, *pinhole, message.min_depth_m, far, message.stride or 1)
