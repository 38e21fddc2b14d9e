"""Readings cut down to what the model uses. The client does so before sending, and the server for others."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nextview_client.errors import InvalidRequest
from nextview_client.intrinsics import Intrinsics

MODEL_PIXELS = 160 * 120
DETAIL_PX = 144  # the side of the finer window. A small target fills few pixels of the thinned image
MAX_CLOUD_POINTS = 40_000


class Image(NamedTuple):
    depth: np.ndarray
    camera: Intrinsics
    labels: np.ndarray | None = None


def thin_camera(camera: Intrinsics) -> Intrinsics:
    """The camera of every s-th pixel, for the whole s that comes nearest to 160x120."""
    return _every(_stride_of(camera), camera)


def thin_depth(depth: np.ndarray, camera: Intrinsics) -> tuple[np.ndarray, Intrinsics]:
    """One pixel of each s x s block, and their camera. Thinning again changes nothing."""
    return thin_image(Image(depth, camera))[:2]


def thin_image(image: Image) -> Image:
    """As `thin_depth`, with the labels of the pixels that are kept."""
    depth, camera, _ = image
    if depth.shape != (camera.height, camera.width):
        hint = ". It looks transposed" if depth.shape == (camera.width, camera.height) else ""
        raise InvalidRequest(
            f"depth: shape {depth.shape} does not match the camera's height and width, "
            f"{(camera.height, camera.width)}{hint}"
        )
    return _subsampled(image, _stride_of(camera))


def detail_of(image: Image) -> Image | None:
    """The window around the optical axis, about twice as fine as `thin_image`. None if that loses nothing."""
    (depth, camera, labels), stride = image, _stride_of(image.camera) // 2
    if not stride:
        return None
    width, height = min(DETAIL_PX * stride, camera.width), min(DETAIL_PX * stride, camera.height)
    left = min(max(round(camera.cx - width / 2), 0), camera.width - width)
    top = min(max(round(camera.cy - height / 2), 0), camera.height - height)
    window = np.s_[top : top + height, left : left + width]
    try:
        cropped = replace(camera, width=width, height=height, cx=camera.cx - left, cy=camera.cy - top)
        return _subsampled(Image(depth[window], cropped, None if labels is None else labels[window]), stride)
    except InvalidRequest:  # a sliver of an image, or of a lens, has no window that is a camera
        return None


def thin_cloud(points_m: np.ndarray) -> np.ndarray:
    """At most MAX_CLOUD_POINTS of the (n, 3) points, always the same ones."""
    return points_m[kept_points(points_m)]


def kept_points(points_m: np.ndarray) -> np.ndarray | slice:
    """The rows that `thin_cloud` keeps."""
    if len(points_m) <= MAX_CLOUD_POINTS:
        return slice(None)
    x, y, z = points_m.T
    rows = np.flatnonzero(np.isfinite(x + y + z) & ((x != 0) | (y != 0) | (z != 0)))
    if len(rows) <= MAX_CLOUD_POINTS:
        return rows
    # Steps of the golden ratio, as a fixed stride would keep only some beams of a LiDAR.
    steps = np.arange(MAX_CLOUD_POINTS)
    return rows[((steps + steps * 0.6180339887498949 % 1) * (len(rows) / MAX_CLOUD_POINTS)).astype(np.intp)]


def _subsampled(image: Image, stride: int) -> Image:
    depth, camera, labels = image
    if depth.dtype.kind in "iu":
        # Drivers write the type's largest value where they have no reading.
        depth = depth * (depth != np.iinfo(depth.dtype).max)
    if stride == 1:
        return Image(depth, camera, labels)
    thinned, middle = _every(stride, camera), (stride - 1) // 2
    whole, shape = (
        np.s_[: thinned.height * stride, : thinned.width * stride],
        (thinned.height, stride, -1, stride),
    )
    blocks = depth[whole].reshape(shape)
    # A hole takes the reading nearest to it in its block, or sparse depth would lose nearly all its points.
    rows, columns = np.nonzero(~(blocks[:, middle, :, middle] > 0))
    read = (blocks[rows, :, columns, :] > 0).reshape(len(rows), stride * stride)[:, _outwards(stride)]
    down, across = np.divmod(_outwards(stride)[read.argmax(1)], stride)

    def kept(blocks: np.ndarray) -> np.ndarray:
        pixels = blocks[:, middle, :, middle].copy()
        pixels[rows, columns] = blocks[rows, down, columns, across]
        return pixels

    return Image(kept(blocks), thinned, None if labels is None else kept(labels[whole].reshape(shape)))


def _stride_of(camera: Intrinsics) -> int:
    stride = max(1, round(math.sqrt(camera.width * camera.height / MODEL_PIXELS)))
    if stride > min(camera.width, camera.height):
        raise InvalidRequest(f"camera: {camera.width}x{camera.height} is too narrow to be a depth image")
    return stride


@functools.lru_cache(maxsize=64)
def _every(stride: int, camera: Intrinsics) -> Intrinsics:
    middle = (stride - 1) // 2
    size = {
        "width": camera.width // stride,
        "height": camera.height // stride,
        "stride": camera.stride * stride,
    }
    cx, cy = (camera.cx - middle) / stride, (camera.cy - middle) / stride
    return replace(camera, **size, fx=camera.fx / stride, fy=camera.fy / stride, cx=cx, cy=cy)


@functools.lru_cache(maxsize=8)
def _outwards(stride: int) -> np.ndarray:
    """The pixels of a flattened block, from the one that is kept to the farthest."""
    offsets = np.arange(stride) - (stride - 1) // 2
    return np.argsort((offsets[:, None] ** 2 + offsets**2).ravel(), kind="stable")
