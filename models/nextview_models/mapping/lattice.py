"""Where a target's lattices lie.

The lattice frame has its origin at the box's centre, +Z up, and the box's diagonal as its unit of length.
Nothing in it depends on the world's origin, yaw or scale, or on the order of the box's axes.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextview_models.geometry.bearing import horizontal_bearing
from nextview_models.mapping.box import Box

CELLS = 32
# The outer lattice is even in x / (|x| + OUTER_KNEE), so that it is finest beside the target.
OUTER_KNEE = 2.0
OUTER_EDGE = 0.57  # that ratio at its rim, 2.65 diagonals out

CENTERS = ((np.arange(CELLS) + 0.5) * 2 / CELLS - 1).astype(np.float32)
OUTER_CENTERS = OUTER_KNEE * CENTERS * OUTER_EDGE / (1 - np.abs(CENTERS) * OUTER_EDGE)
OUTER_AXES = np.tile(OUTER_CENTERS, (3, 1)).astype(np.float32)

# Viewing directions: rings of equal elevation, then the zenith.
AZIMUTHS = 16
ELEVATIONS = np.radians(np.linspace(-78, 90, 13))
_azimuth, _elevation = np.meshgrid(np.linspace(-np.pi, np.pi, AZIMUTHS, endpoint=False), ELEVATIONS)
DIRECTIONS = np.stack(
    [np.cos(_azimuth) * np.cos(_elevation), np.sin(_azimuth) * np.cos(_elevation), np.sin(_elevation)], -1
).reshape(-1, 3)[: 1 - AZIMUTHS]

# The inner lattice reaches past the box, so that the space just outside a tight box is on it.
_MARGIN_RATIO, _MARGIN = 1.043, 0.0237
_BOX_SLACK = 0.005  # a reading this far outside the box still counts as inside
# Cameras often stand square or diagonal to a box. The quadrants change at a bearing where few do.
_QUADRANT_SKEW = 0.13
# Nothing is seen from this far, and its square still fits a float32.
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Lattice:
    center: np.ndarray  # (3,) in the world
    world_from_lattice: np.ndarray  # (3, 3) rotation
    unit_m: float
    sides: np.ndarray  # (3,) of the box, sorted
    half: np.ndarray  # (3,) half sides of the inner lattice: the upright box, with a margin
    box_from_lattice: np.ndarray  # (3, 3) onto the box's axes, scaled so that the box spans -1 to 1

    @cached_property
    def axes(self) -> np.ndarray:
        """(3, CELLS) float32: the centres of the inner cells along each axis."""
        return (self.half[:, None] * CENTERS).astype(np.float32)

    def cell_centers(self, step: int) -> np.ndarray:
        """(n, 3): of one inner cell in each cube of `step` cells a side, in C order."""
        return np.stack(np.meshgrid(*self.axes[:, step // 2 :: step], indexing="ij"), -1).reshape(-1, 3)

    def points(self, world_points: np.ndarray) -> np.ndarray:
        return (world_points - self.center) @ (self.world_from_lattice / self.unit_m)

    def world_points(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.world_from_lattice.T * self.unit_m) + self.center

    def poses(self, world_from_camera: np.ndarray) -> np.ndarray:
        """(..., 3, 4) float32 lattice-from-camera. The world's offset goes before any precision does."""
        relative = world_from_camera[..., :3, :].copy()
        relative[..., 3] = ((relative[..., 3] - self.center) / self.unit_m).clip(-_FARTHEST, _FARTHEST)
        return (self.world_from_lattice.T @ relative).astype(np.float32)


def place_lattice(box: Box, up: np.ndarray, world_from_first: np.ndarray) -> Lattice:
    """+X is the levelled axis of the box that faces the first camera."""
    axes = box.world_from_box.T
    order = np.argsort(np.abs(axes @ up))
    vertical, side = axes[order[2]] * np.sign(axes[order[2]] @ up), axes[order[0]]
    x = side - (side @ up) / (1 + vertical @ up) * (vertical + up)
    x /= np.linalg.norm(x)
    y = np.cross(up, x)
    bearing = horizontal_bearing(world_from_first[:3, 3] - box.center, world_from_first[:3, :3], up)
    quadrant = round((math.atan2(bearing @ y, bearing @ x) + _QUADRANT_SKEW) / (math.pi / 2))
    x, y = ((x, y), (y, -x), (-x, -y), (-y, x))[quadrant % 4]
    world_from_lattice = np.stack([x, y, up], -1)
    turn, half_box = axes @ world_from_lattice, box.extents / (2 * box.diagonal_m)
    half = half_box @ np.abs(turn) * _MARGIN_RATIO + _MARGIN
    box_from_lattice = turn / (half_box[:, None] + _BOX_SLACK)
    return Lattice(
        box.center, world_from_lattice, box.diagonal_m, np.sort(2 * half_box), half, box_from_lattice
    )
