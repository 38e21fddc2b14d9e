"""Points of the map in a view's pixels."""

from typing import TypeAlias

import numpy as np
from numba import njit

from nextview_models.mapping.records import DepthView

# (5, 4): three rows of map-from-camera, (fx, fy, cx, cy) and (max_depth_m, a pixel's angle, 0, 0).
# One array, because numba takes far longer to unpack an object than to test a view.
Projection: TypeAlias = np.ndarray


def projection_of(view: DepthView, map_from_sensor: np.ndarray) -> Projection:
    camera = view.camera
    pose = np.hstack([map_from_sensor[:, :3] @ view.sensor_from_camera, map_from_sensor[:, 3:]])
    lens = (camera.fx, camera.fy, camera.cx, camera.cy)
    return np.vstack([pose, lens, (camera.max_depth_m, 1 / min(camera.fx, camera.fy), 0, 0)])


@njit(nogil=True, cache=True, error_model="numpy", forceinline=True)
def pixel_angle(projection: Projection) -> float:
    return projection[4, 1]


@njit(nogil=True, cache=True, error_model="numpy", forceinline=True)
def reach_m(projection: Projection, reading_m: float) -> float:
    """How far a reading shows space to be free: +inf does so only to the end of the sensor's range."""
    return min(reading_m, projection[4, 0])


@njit(nogil=True, cache=True, error_model="numpy", forceinline=True)
def project(p: Projection, points: np.ndarray, row: int, image: np.ndarray) -> tuple[int, int, float]:
    """The nearest pixel (v, u) and the depth, which is 0 outside the image."""
    x, y, z = points[row, 0] - p[0, 3], points[row, 1] - p[1, 3], points[row, 2] - p[2, 3]
    depth = x * p[0, 2] + y * p[1, 2] + z * p[2, 2]
    u = (x * p[0, 0] + y * p[1, 0] + z * p[2, 0]) * p[3, 0] / depth + p[3, 2] + 0.5
    v = (x * p[0, 1] + y * p[1, 1] + z * p[2, 1]) * p[3, 1] / depth + p[3, 3] + 0.5
    # & and not `and`: these branches are unpredictable, and cost more than the arithmetic.
    inside = (depth > 0) & (u >= 0) & (u < image.shape[1]) & (v >= 0) & (v < image.shape[0])
    return int(v if inside else 0.0), int(u if inside else 0.0), depth if inside else 0.0


@njit(nogil=True, cache=True, error_model="numpy", forceinline=True)
def lift(p: Projection, v: int, u: int, depth: float, points: np.ndarray, row: int) -> None:
    """The inverse of `project`, written to the row."""
    x, y = (u - p[3, 2]) / p[3, 0], (v - p[3, 3]) / p[3, 1]
    for axis in range(3):
        points[row, axis] = (p[axis, 0] * x + p[axis, 1] * y + p[axis, 2]) * depth + p[axis, 3]


@njit(nogil=True, cache=True, error_model="numpy")
def drop_seen_free(points: np.ndarray, pending: np.ndarray, p: Projection, clear_m: np.ndarray) -> int:
    """Moves the rows that this view does not show free to the front of `pending`, and counts them."""
    count = 0
    for row in pending:
        v, u, depth = project(p, points, row, clear_m)
        at_sensor = (points[row, 0] == p[0, 3]) & (points[row, 1] == p[1, 3]) & (points[row, 2] == p[2, 3])
        pending[count] = row
        count += not ((depth > 0) & (depth < reach_m(p, clear_m[v, u])) | at_sensor)
    return count
