"""Points of the world in a view's pixels."""

from typing import Any, TypeAlias

import numpy as np
from numba import njit

from nextview_models.mapping.records import DepthView

kernel = njit(nogil=True, cache=True, error_model="numpy")
inlined = njit(nogil=True, cache=True, error_model="numpy", forceinline=True)

# A view's pose and lens. A NumPy record, because numba takes longer to unpack an object than to test a view.
PROJECTION = np.dtype(
    [
        ("world_from_camera", "f8", (3, 4)),
        *((name, "f8") for name in ("fx", "fy", "cx", "cy", "max_depth_m", "pixel_angle", "spacing_px")),
        ("width", "i8"),
        ("height", "i8"),
        ("first_pixel", "i8"),  # where the view's image starts, in a flat array that may hold many
    ]
)
Projection: TypeAlias = Any
Point: TypeAlias = tuple[float, float, float]

_AT_SENSOR_M = 1e-6


def projection_of(view: DepthView, world_from_sensor: np.ndarray, first_pixel: int = 0) -> Projection:
    camera, world_from_camera = view.camera, world_from_sensor[:3].copy()
    world_from_camera[:, :3] = world_from_sensor[:3, :3] @ view.sensor_from_camera
    lens = camera.fx, camera.fy, camera.cx, camera.cy, camera.max_depth_m, 1 / min(camera.fx, camera.fy)
    image = view.spacing_px, camera.width, camera.height, first_pixel
    return np.array((world_from_camera, *lens, *image), PROJECTION)[()]


@inlined
def pixel_index(view: Projection, v: int, u: int) -> int:
    return view.first_pixel + v * view.width + u


@inlined
def to_camera(view: Projection, point: Point) -> Point:
    pose = view.world_from_camera
    x, y, z = point[0] - pose[0, 3], point[1] - pose[1, 3], point[2] - pose[2, 3]
    return (
        x * pose[0, 0] + y * pose[1, 0] + z * pose[2, 0],
        x * pose[0, 1] + y * pose[1, 1] + z * pose[2, 1],
        x * pose[0, 2] + y * pose[1, 2] + z * pose[2, 2],
    )


@inlined
def to_world(view: Projection, point: Point) -> Point:
    pose, (x, y, z) = view.world_from_camera, point
    return (
        x * pose[0, 0] + y * pose[0, 1] + z * pose[0, 2] + pose[0, 3],
        x * pose[1, 0] + y * pose[1, 1] + z * pose[1, 2] + pose[1, 3],
        x * pose[2, 0] + y * pose[2, 1] + z * pose[2, 2] + pose[2, 3],
    )


@inlined
def project(view: Projection, point: Point) -> tuple[int, int, float]:
    """The pixel (v, u) nearest to a point of the camera's frame, and its depth: 0 outside the image."""
    x, y, depth = point
    u, v = x * view.fx / depth + view.cx + 0.5, y * view.fy / depth + view.cy + 0.5
    # & and not `and`: these branches are unpredictable, and cost more than the arithmetic.
    inside = (depth > 0) & (u >= 0) & (u < view.width) & (v >= 0) & (v < view.height)
    return int(v if inside else 0.0), int(u if inside else 0.0), depth if inside else 0.0


@inlined
def lift(view: Projection, v: int, u: int, depth: float) -> Point:
    """The inverse of `project`."""
    return (u - view.cx) / view.fx * depth, (v - view.cy) / view.fy * depth, np.float64(depth)


@inlined
def point_in(rows: np.ndarray, row: int) -> Point:
    return rows[row, 0], rows[row, 1], rows[row, 2]


@kernel
def drop_seen_free(points: np.ndarray, pending: np.ndarray, view: Projection, clear_m: np.ndarray) -> int:
    """Moves the rows that this view does not show free to the front of `pending`, and counts them."""
    count = 0
    for row in pending:
        point = to_camera(view, point_in(points, row))
        v, u, depth = project(view, point)
        # +inf shows space to be free only to the end of the sensor's range.
        free = (depth > 0) & (depth < min(clear_m[v, u], view.max_depth_m))
        at_sensor = abs(point[0]) + abs(point[1]) + abs(point[2]) < _AT_SENSOR_M
        pending[count] = row
        count += not (free | at_sensor)
    return count
