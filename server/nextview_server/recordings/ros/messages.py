"""The standard messages as arrays."""

import io
import re
import struct
from typing import Any

import numpy as np

from nextview_client.intrinsics import Intrinsics
from nextview_models.errors import InvalidInput
from nextview_server.recordings.depth_images import read_depth

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
CLOUD = "sensor_msgs/msg/PointCloud2"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

_DEPTH_ENCODINGS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
# Cameras publish these with the same encodings as depth.
_NOT_DEPTH = re.compile(r"(?<![a-z])(ir(?![a-z])|infra|thermal|confidence|amplitude|intensity|disparity)")
_FIELD_TYPES = {7: "f4", 8: "f8"}
_QUANTISATION = struct.Struct("<4xff")


def time_s(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def frame_name(name: str) -> str:
    """ROS 1 writes one frame both with and without a leading slash."""
    return name.lstrip("/")


def may_be_depth(message: Any, topic: str) -> bool:
    if hasattr(message, "format"):
        return "compresseddepth" in message.format.lower()
    # Only the words after the last "depth" count, as those before it name the camera.
    return message.encoding.lower() in _DEPTH_ENCODINGS and not _NOT_DEPTH.search(
        topic.lower().rpartition("depth")[2]
    )


def depth_image(message: Any) -> np.ndarray:
    """Integers or floats, as recorded. REP 117's -inf, for too near, becomes no reading."""
    if hasattr(message, "format"):
        return _decompressed(message)
    if message.encoding.lower() not in _DEPTH_ENCODINGS:
        raise InvalidInput(f"an image is {message.encoding}, but depth is 16UC1, mono16 or 32FC1")
    dtype = np.dtype("<>"[bool(message.is_bigendian)] + _DEPTH_ENCODINGS[message.encoding.lower()])
    depth = np.ndarray(
        (message.height, message.width), dtype, message.data, 0, (message.step, dtype.itemsize)
    )
    return np.maximum(depth, 0)


def _decompressed(message: Any) -> np.ndarray:
    """compressed_depth_image_transport: a header, then a PNG of millimetres or of quantised inverse depth."""
    form = message.format.lower()
    if "compresseddepth" not in form or "rvl" in form:
        raise InvalidInput(f"images are {message.format!r}, but only compressedDepth with PNG can be read")
    data = message.data.tobytes()
    image = read_depth(io.BytesIO(data[_QUANTISATION.size :]), "compressedDepth")
    if not form.startswith("32fc1"):
        return image
    a, b = _QUANTISATION.unpack_from(data)
    return np.divide(a, image - b, out=np.zeros(image.shape), where=image > 0)


def cloud_points(message: Any) -> np.ndarray:
    """(n, 3), without the points that have no reading."""
    fields = {field.name: field for field in message.fields if field.datatype in _FIELD_TYPES}
    if not fields.keys() >= set("xyz"):
        raise InvalidInput("a PointCloud2 has no floating-point x, y and z fields")
    order = "<>"[bool(message.is_bigendian)]
    shape, strides = (message.height, message.width), (message.row_step, message.point_step)
    if not all(shape):
        return np.empty((0, 3), np.float32)
    columns = [
        np.ndarray(shape, order + _FIELD_TYPES[field.datatype], message.data, field.offset, strides).ravel()
        for field in (fields[axis] for axis in "xyz")
    ]
    points = np.stack(columns, -1).astype(np.float32)
    return points[np.isfinite(points).all(1) & points.any(1)]


def camera_field(info: Any, name: str) -> np.ndarray:
    """ROS 1 spells D, K and P in capitals."""
    return getattr(info, name) if hasattr(info, name) else getattr(info, name.upper())


def camera_of(info: Any, rectified: bool) -> Intrinsics:
    """P describes the rectified image and K the raw one, both before cropping and binning."""
    projection = camera_field(info, "p").reshape(3, 4)[:, :3]
    (fx, _, cx), (_, fy, cy), _ = (
        projection if rectified and projection[0, 0] else camera_field(info, "k").reshape(3, 3)
    )
    roi, across, down = info.roi, info.binning_x or 1, info.binning_y or 1
    return Intrinsics(
        (roi.width or info.width) // across,
        (roi.height or info.height) // down,
        fx / across,
        fy / down,
        (cx - roi.x_offset) / across,
        (cy - roi.y_offset) / down,
    )
