"""Hollow and turned things: cups, bowls, plates, vases, bins, bottles and crates."""

import numpy as np

from nextview_models.simulation.shapes.solids import Rng, lathe, mirrored, pick, smooth, tube, turned, union


def _hollow(rng: Rng, radius: np.ndarray, height: np.ndarray, squareness: float) -> np.ndarray:
    wall = rng.uniform(0.015, 0.1)
    inner = np.maximum(radius - wall, 0.02)[::-1]
    floor = np.maximum(height, min(wall, 0.5 * height[-1]))[::-1]
    return lathe(np.r_[0, radius, inner, 0], np.r_[0, height, floor, floor[-1]], 20, squareness)


def cup(rng: Rng) -> np.ndarray:
    """Straight or tapered walls, from a tray to a tall bin."""
    height, square = np.exp(rng.uniform(-0.7, 1.3)), rng.random() < 0.3
    radius = np.array([rng.uniform(0.65, 1), 1])
    shape = _hollow(rng, radius, np.array([0, height]), rng.uniform(0.05, 0.5) if square else 1)
    if square:
        return shape * [rng.uniform(1, 1.9), 1, 1]
    if rng.random() < 0.45:
        out = 1 + rng.uniform(0.4, 0.8)
        knots = np.array([[0, 0.95, 0.85], [0, out, 0.75], [0, out, 0.4], [0, radius[0], 0.2]]) * [
            1,
            1,
            height,
        ]
        handle = tube(
            knots if height > 1 else [[0, 1, 0.9 * height], [0, 2.6, height]], rng.uniform(0.06, 0.14)
        )
        return union([shape, pick(rng, handle, handle, mirrored(handle))])
    return shape


def bowl(rng: Rng) -> np.ndarray:
    along = np.linspace(0, 1, 6)
    foot, height = rng.uniform(0.3, 0.75), np.exp(rng.uniform(-2, 0.1))
    radius = foot + (1 - foot) * along ** rng.uniform(0.4, 1.2)
    shape = _hollow(rng, radius, along * height, pick(rng, 1, 1, 1, 0.5))
    return shape * [pick(rng, 1, 1, rng.uniform(1, 1.6)), 1, 1]


def vase(rng: Rng) -> np.ndarray:
    radius = np.maximum(smooth(rng.uniform(0.25, 1.1, rng.integers(3, 6)), 10), 0.15)
    tall = rng.uniform(1.2, 4.5)
    shape = _hollow(rng, radius, np.linspace(0, tall, 10), pick(rng, 1, 1, 1, 0.4))
    if rng.random() < 0.25:
        spout = tube([[0, radius[4], 0.45 * tall], [0, 1.3, 0.6 * tall], [0, 1.6, 0.9 * tall]], [0.2, 0.1])
        grip = tube([[0, -radius[8], 0.85 * tall], [0, -1.6, 0.6 * tall], [0, -radius[2], 0.25 * tall]], 0.09)
        shape = union([shape, spout, grip])
    return shape


def bottle(rng: Rng) -> np.ndarray:
    """Closed: cans, jars, bottles and spools."""
    steps = rng.integers(1, 5)
    radius = np.repeat(np.r_[1, rng.uniform(0.25, 1.05, steps - 1)], 2)
    edges = np.r_[0, np.cumsum(rng.uniform(0.4, 3.5) * np.r_[1, rng.uniform(0.1, 0.5, steps - 1)])]
    height = np.repeat(edges, 2)[1:-1]
    height[2::2] += np.diff(edges)[1:] * rng.uniform(0, 0.7)
    shape = lathe(np.r_[0, radius, 0], np.r_[0, height, height[-1]], 20, pick(rng, 1, 1, 0.5))
    shape = shape * [pick(rng, 1, 1, rng.uniform(0.5, 1)), 1, 1]
    return turned(shape, "x", np.pi / 2) if rng.random() < 0.2 else shape
