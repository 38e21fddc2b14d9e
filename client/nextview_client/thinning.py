"""Readings cut down to what the model uses. The client does so before sending, and the server for others."""

import functools
import math
from dataclasses import replace

import numpy as np

from nextview_client.errors import InvalidRequest
from nextview_client.intrinsics import Intrinsics

MODEL_PIXELS = 160 * 120
MAX_CLOUD_POINTS = 40_000


def thin_camera(camera: Intrinsics) -> Intrinsics:
    """The camera of every s-th pixel, for the whole s that comes nearest to 160x120."""
    return _thinned(camera)[0]


def thin_depth(depth: np.ndarray, camera: Intrinsics) -> tuple[np.ndarray, Intrinsics]:
    """One pixel of each s x s block, and their camera. Thinning again changes nothing."""
    if depth.shape != (camera.height, camera.width):
        hint = ". It looks transposed" if depth.shape == (camera.width, camera.height) else ""
        raise InvalidRequest(
            f"depth: shape {depth.shape} does not match the camera's height and width, "
            f"{(camera.height, camera.width)}{hint}"
        )
    thinned, stride = _thinned(camera)
    if stride == 1:
        return depth, camera
    blocks = depth[: thinned.height * stride, : thinned.width * stride]
    blocks = blocks.reshape(thinned.height, stride, thinned.width, stride)
    middle = (stride - 1) // 2
    kept = blocks[:, middle, :, middle].copy()
    # A hole takes the reading nearest to it in its block, or sparse depth would lose nearly all its points.
    rows, columns = np.nonzero(~(kept > 0))
    if len(rows):
        others = blocks[rows, :, columns, :].reshape(len(rows), -1)[:, _outwards(stride)]
        kept[rows, columns] = others[np.arange(len(rows)), (others > 0).argmax(1)]
    return kept, thinned


def thin_cloud(points_m: np.ndarray) -> np.ndarray:
    """At most MAX_CLOUD_POINTS of the (n, 3) points, always the same ones."""
    if len(points_m) > MAX_CLOUD_POINTS:
        x, y, z = points_m.T
        points_m = points_m[np.isfinite(x + y + z) & ((x != 0) | (y != 0) | (z != 0))]
    if len(points_m) <= MAX_CLOUD_POINTS:
        return points_m
    # Steps of the golden ratio, as a fixed stride would keep only some beams of a LiDAR.
    steps = np.arange(MAX_CLOUD_POINTS)
    rows = (steps + steps * 0.6180339887498949 % 1) * (len(points_m) / MAX_CLOUD_POINTS)
    return points_m[rows.astype(np.intp)]


@functools.lru_cache(maxsize=64)
def _thinned(camera: Intrinsics) -> tuple[Intrinsics, int]:
    stride = max(1, round(math.sqrt(camera.width * camera.height / MODEL_PIXELS)))
    if stride > min(camera.width, camera.height):
        raise InvalidRequest(f"camera: {camera.width}x{camera.height} is too narrow to be a depth image")
    middle = (stride - 1) // 2
    size = {"width": camera.width // stride, "height": camera.height // stride}
    cx, cy = (camera.cx - middle) / stride, (camera.cy - middle) / stride
    return replace(camera, **size, fx=camera.fx / stride, fy=camera.fy / stride, cx=cx, cy=cy), stride


@functools.lru_cache(maxsize=8)
def _outwards(stride: int) -> np.ndarray:
    """The pixels of a flattened block, from the one that is kept to the farthest."""
    offsets = np.arange(stride) - (stride - 1) // 2
    return np.argsort((offsets[:, None] ** 2 + offsets**2).ravel(), kind="stable")
