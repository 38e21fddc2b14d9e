"""What a target stands on, hangs from or leans against: planes that run through its box and on beyond it."""

from typing import NamedTuple

import numpy as np

from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.readings import NX, X

FLOOR = 4  # of the six sides, which are numbered 2 * axis at the low end and 2 * axis + 1 at the high
_AROUND = 0.6  # how far beyond the lattice, in diagonals, a plane is looked for
_DEEPEST = 0.2  # a plane lies at least this share of the way from the box's centre to its side
_FACING_COSINE = 0.85
_FEWEST_READINGS, _MOST_READINGS = 12, 200
_LEVEL_BAND = 0.06  # around the commonest level, before the plane's tilt is known
_TILT_PRIOR = 0.02  # keeps a plane level along a direction in which its readings do not spread
_THINNEST, _THICKEST, _SIGMAS = 0.005, 0.035, 3.5
_MOST_BEHIND = 0.05  # of the readings in the box. With more, the plane is a neighbour's, and no support


class Support(NamedTuple):
    plane: np.ndarray  # (4,) a normal toward the target and an offset: height = plane @ (point, 1)
    thickness: float  # readings within this height are the support's

    def heights(self, points: np.ndarray) -> np.ndarray:
        return points @ self.plane[:3] + self.plane[3]


def find_supports(
    outer: np.ndarray, inner: np.ndarray, boxed: np.ndarray, half: np.ndarray
) -> dict[int, Support]:
    """By side, from a frame's readings off and on the lattice. `boxed` marks those in the box."""
    sides, supports = _sides(outer, half), {}
    for side in np.flatnonzero(np.bincount(sides, minlength=7)[:6] >= _FEWEST_READINGS).tolist():
        rows = np.flatnonzero(sides == side)
        plane, sigma = _fit(outer[rows[:: len(rows) // _MOST_READINGS + 1]], side)
        # What stands beside a target is often curved, as a floor is not.
        if _SIGMAS * sigma < (np.inf if side == FLOOR else _THICKEST / 2):
            support = Support(plane, min(_THINNEST + _SIGMAS * sigma, _THICKEST))
            behind = boxed & (support.heights(inner[:, :3]) < -2 * support.thickness)
            if np.count_nonzero(behind) <= _MOST_BEHIND * np.count_nonzero(boxed):
                supports[side] = support
    return supports


def _fit(readings: np.ndarray, side: int) -> tuple[np.ndarray, float]:
    """A plane and the spread about it, which is +inf with too few readings at one level.

    Least squares on the readings at the commonest level, and again without those that stand off it.
    """
    axis, across = side // 2, readings[:, :3].astype(np.float64)
    level, across[:, axis] = across[:, axis].copy(), 1
    near = np.abs(level[::8, None] - level) < _LEVEL_BAND
    kept, prior = near[near.sum(1).argmax()], np.diag(_TILT_PRIOR * (np.arange(3) != axis))
    for _ in range(2):
        if (count := np.count_nonzero(kept)) < _FEWEST_READINGS:
            return np.zeros(4, np.float32), np.inf
        used = across.T * kept
        weights = np.linalg.solve(used @ across + prior, used @ level)
        off = np.abs(level - across @ weights)
        sigma = 1.25 * float(off @ kept) / count  # as for a normal distribution
        kept = off < max(2 * sigma, _THINNEST)
    plane = np.array([*-weights, -weights[axis]], np.float32)
    plane[axis] = 1
    return -plane if side % 2 else plane, sigma


@kernel
def _sides(readings: np.ndarray, half: np.ndarray) -> np.ndarray:
    """For each reading, the side whose support it could be a part of, or 6."""
    sides = np.full(len(readings), 6, np.uint8)
    for n in range(len(readings)):
        for axis in range(3):
            facing = readings[n, NX + axis]
            if abs(facing) > _FACING_COSINE:
                a, b = (axis + 1) % 3, (axis + 2) % 3
                outward = -readings[n, X + axis] if facing > 0 else readings[n, X + axis]
                beside = max(abs(readings[n, X + a]) - half[a], abs(readings[n, X + b]) - half[b])
                if 0 < beside < _AROUND and _DEEPEST * half[axis] < outward < half[axis] + _LEVEL_BAND:
                    sides[n] = 2 * axis + (facing < 0)
    return sides
