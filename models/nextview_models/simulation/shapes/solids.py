"""Building blocks. A shape is a (T, 3, 3) array of triangles; a union is their concatenation."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

Rng = np.random.Generator


def union(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate(list(parts))


def turned(shape: np.ndarray, axes: str, radians: ArrayLike) -> np.ndarray:
    return shape @ Rotation.from_euler(axes, radians).as_matrix().T


def mirrored(shape: np.ndarray) -> np.ndarray:
    """The shape with its reflection in the plane y = 0."""
    return union([shape, shape * [1, -1, 1]])


def bounds(shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points = shape.reshape(-1, 3)
    return points.min(0), points.max(0)


def grounded(shape: np.ndarray) -> np.ndarray:
    """Centred over the origin, standing on z = 0, with a diagonal of 1."""
    low, high = bounds(shape)
    return (shape - [*(low + high)[:2] / 2, low[2]]) / np.linalg.norm(high - low)


def pick(rng: Rng, *options: Any) -> Any:
    return options[rng.integers(len(options))]


def patch(grid: np.ndarray) -> np.ndarray:
    """Triangulates a (U, V, 3) grid of points."""
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)


def _ring(sides: int, squareness: float = 1.0) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, sides + 1) + np.pi / sides
    ring = np.stack([np.cos(angle), np.sin(angle)], -1)
    ring = np.sign(ring) * np.abs(ring) ** squareness
    return ring / np.abs(ring).max()


def lathe(radius: ArrayLike, height: ArrayLike, sides: int = 20, squareness: float = 1.0) -> np.ndarray:
    """A profile swept about z. The section is a circle at squareness 1, and tends to a square toward 0."""
    xy = np.asarray(radius, float)[:, None, None] * _ring(sides, squareness)
    z = np.broadcast_to(np.asarray(height, float)[:, None, None], (*xy.shape[:2], 1))
    return patch(np.concatenate([xy, z], -1))


_CUBE = lathe([0, 0.5, 0.5, 0], [-0.5, -0.5, 0.5, 0.5], 4)


def block(size: ArrayLike, center: ArrayLike = 0.0, rounding: float = 0.0) -> np.ndarray:
    """A box at rounding 0, a cushion at 0.3, an ellipsoid at 1."""
    unit = _CUBE
    if rounding:
        angle = np.linspace(-np.pi / 2, np.pi / 2, 9)
        height = np.sign(angle) * np.abs(np.sin(angle)) ** rounding
        unit = lathe(np.cos(angle).round(9) ** rounding, height, 16, rounding) / 2
    return unit * np.asarray(size) + np.asarray(center)


def cylinder(radius: float, bottom: float, top: float, sides: int = 16) -> np.ndarray:
    return lathe([0, radius, radius, 0], [bottom, bottom, top, top], sides)


def smooth(knots: ArrayLike, count: int) -> np.ndarray:
    values = np.asarray(knots, float)
    spline = make_interp_spline(np.linspace(0, 1, len(values)), values, k=min(2, len(values) - 1))
    return spline(np.linspace(0, 1, count))


def tube(knots: Sequence[Any] | np.ndarray, radii: ArrayLike, sides: int = 8) -> np.ndarray:
    """A closed tube along a smooth curve through the knots."""
    path, radius = np.asarray(knots, float), np.atleast_1d(radii)
    count = 2 if max(len(path), len(radius)) == 2 else 9
    path, radius = smooth(path, count), np.abs(smooth(np.resize(radius, max(len(radius), 2)), count))
    along = np.gradient(path, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True) + 1e-12
    across = np.cross(along, np.eye(3)[np.abs(along).max(0).argmin()])
    across /= np.linalg.norm(across, axis=1, keepdims=True) + 1e-12
    basis = np.stack([across, np.cross(along, across)], 1)
    wall = path[:, None] + radius[:, None, None] * (_ring(sides) @ basis)
    caps = np.broadcast_to(path[[0, -1], None], (2, sides + 1, 3))
    return patch(np.concatenate([caps[:1], wall, caps[1:]]))


def warped(shape: np.ndarray, rng: Rng, amount: float, waves: float) -> np.ndarray:
    """Displaced by a smooth random field; `amount` and `waves` are in the shape's own units."""
    phase = shape @ rng.normal(0, waves, (3, 6)) + rng.uniform(0, 2 * np.pi, 6)
    return shape + np.sin(phase) @ rng.normal(0, amount / 2, (6, 3))


def lump(rng: Rng, size: ArrayLike, center: ArrayLike = 0.0, roughness: float = 0.06) -> np.ndarray:
    ball = block(1.0, rounding=rng.uniform(0.7, 1.1))
    return warped(ball, rng, roughness, 3.5) * np.asarray(size) + np.asarray(center)
