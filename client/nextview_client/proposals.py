"""A table of candidate views around a target, for callers who have no sampler of their own."""

from __future__ import annotations

import math
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.conventions import from_rotation
from nextview_client.errors import InvalidRequest

if TYPE_CHECKING:
    from nextview_client import Intrinsics, Target

_RADII = (0.8, 1.8)
_REFERENCE_HALF_ANGLE = math.radians(24)  # a Kinect's narrower half field of view, which _RADII suits
_OUTSIDE_THE_BOX = 0.6
# Steps of a low-discrepancy sequence in three dimensions: any leading part of the table is spread evenly too.
_STEPS = 1.2207440846057596 ** -np.arange(1.0, 4.0)


def propose_candidates(
    target: Target,
    count: int = 256,
    up: ArrayLike = (0.0, 0.0, 1.0),
    *,
    radii: tuple[float, float] | None = None,
    elevations_rad: tuple[float, float] = (0.0, 1.3),
    camera: Intrinsics | None = None,
    floor_m: float = -math.inf,
    ceiling_m: float = math.inf,
    seed: int = 0,
) -> np.ndarray:
    """(count, 4, 4) upright world-from-camera poses, spread evenly around the target and facing its centre.

    `radii` are distances from the centre in box diagonals: 0.8 to 1.8, or what suits `camera`'s field of
    view. With `camera`, the target also stays within its depth range. `elevations_rad` are angles above the
    centre. `floor_m` and `ceiling_m` bound the camera's coordinate along `up`; make them equal for a ground
    robot. The same `seed` gives the same table. Obstacles are not considered: score with `clearance_m`.
    """
    center, diagonal_m = _vector("target.center", target.center), _length("target.extents", target.extents)
    z = _vector("up", up) / _length("up", up)
    if not isinstance(count, Integral) or count < 0:
        raise InvalidRequest(f"count must be a whole number, 0 or more, not {count!r}")
    if not -math.pi / 2 <= elevations_rad[0] <= elevations_rad[1] <= math.pi / 2:
        raise InvalidRequest(f"elevations_rad must be (low, high) within ±pi/2 radians, not {elevations_rad}")

    distances = np.linspace(*_distances_m(diagonal_m, radii, camera), 1024)
    lowest = np.maximum(math.sin(elevations_rad[0]), (floor_m - center @ z) / distances)
    highest = np.minimum(math.sin(elevations_rad[1]), (ceiling_m - center @ z) / distances)
    usable = np.flatnonzero(lowest <= highest)
    if not len(usable):
        raise InvalidRequest(
            f"no view from {distances[0]:.3g} to {distances[-1]:.3g} m at elevations_rad {elevations_rad} "
            f"lies between floor_m {floor_m} and ceiling_m {ceiling_m}; the target is at {center @ z:.3g}"
        )
    around, above, away = ((np.random.default_rng(seed).random(3) + np.arange(count)[:, None] * _STEPS) % 1).T
    rows = usable[(away * len(usable)).astype(int)]
    sine = (lowest[rows] + above * (highest - lowest)[rows])[:, None]  # even in the sine is even by area

    x = np.cross(np.eye(3)[np.abs(z).argmin()], z)
    x /= np.linalg.norm(x)
    azimuth = 2 * math.pi * around[:, None]
    bearing = np.cos(azimuth) * x + np.sin(azimuth) * np.cross(z, x)
    forward = -(np.sqrt(1 - sine**2) * bearing + sine * z)
    right = np.cross(z, bearing)
    rotation = np.stack([right, np.cross(forward, right), forward], -1)
    return from_rotation(rotation, center - distances[rows, None] * forward)


def _distances_m(
    diagonal_m: float, radii: tuple[float, float] | None, camera: Intrinsics | None
) -> tuple[float, float]:
    if radii is not None and not 0 < radii[0] <= radii[1] < math.inf:
        raise InvalidRequest(f"radii must be (near, far) in box diagonals, both above 0, not {radii}")
    near, far = np.multiply(_RADII if radii is None else radii, diagonal_m)
    if camera is None:
        return near, far
    # The box's nearest corner is past the blind zone, and its centre is in range.
    least, most = camera.min_depth_m + diagonal_m / 2, camera.max_depth_m
    if radii is None:
        half_angle = math.atan(min(camera.width / camera.fx, camera.height / camera.fy) / 2)
        zoom = math.sin(_REFERENCE_HALF_ANGLE) / math.sin(half_angle)
        spread = far / near
        near = max(min(near * zoom, most / spread), _OUTSIDE_THE_BOX * diagonal_m, least)
        far = near * spread
    near, far = max(near, least), min(far, most)
    if near > far:
        raise InvalidRequest(
            f"the camera's range, {camera.min_depth_m} to {most} m, allows no view at these radii "
            f"of a target {diagonal_m:.3g} m across"
        )
    return near, far


def _vector(name: str, value: ArrayLike) -> np.ndarray:
    vector = np.asarray(value, np.float64)
    if vector.shape != (3,) or not np.isfinite(vector).all():
        raise InvalidRequest(f"{name} must be three finite numbers, not {value!r}")
    return vector


def _length(name: str, value: ArrayLike) -> float:
    length = float(np.linalg.norm(_vector(name, value)))
    if not length:
        raise InvalidRequest(f"{name} must not be zero")
    return length
