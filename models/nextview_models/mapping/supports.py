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
    planes = _planes(outer, _sides(outer, half), inner, boxed)
    return {side: Support(row[:4], float(row[4])) for side, row in enumerate(planes) if row[4]}


@kernel
def _planes(outer: np.ndarray, sides: np.ndarray, inner: np.ndarray, boxed: np.ndarray) -> np.ndarray:
    """(6, 5): each side's plane and thickness, or zeros."""
    planes = np.zeros((6, 5), np.float32)
    for side in range(6):
        rows = np.flatnonzero(sides == side)
        if len(rows) < _FEWEST_READINGS:
            continue
        plane, sigma = _fit(outer[rows[:: len(rows) // _MOST_READINGS + 1], :3].astype(np.float64), side)
        # What stands beside a target is often curved, as a floor is not.
        if not _SIGMAS * sigma < (np.inf if side == FLOOR else _THICKEST / 2):
            continue
        thickness, behind = min(_THINNEST + _SIGMAS * sigma, _THICKEST), 0
        for n in range(len(inner)):
            height = plane[0] * inner[n, 0] + plane[1] * inner[n, 1] + plane[2] * inner[n, 2] + plane[3]
            behind += boxed[n] & (height < -2 * thickness)
        if behind <= _MOST_BEHIND * boxed.sum():
            planes[side, :4], planes[side, 4] = plane, thickness
    return planes


@kernel
def _fit(points: np.ndarray, side: int) -> tuple[np.ndarray, float]:
    """A plane and the spread about it, which is +inf with too few readings at one level.

    Least squares on the readings at the commonest level, and again without those that stand off it.
    """
    axis, plane, sigma = side // 2, np.zeros(4), np.inf
    level, a, b = points[:, axis], points[:, (axis + 1) % 3], points[:, (axis + 2) % 3]
    votes = np.array([(np.abs(level - height) < _LEVEL_BAND).sum() for height in level[::8]])
    kept = np.abs(level - level[8 * votes.argmax()]) < _LEVEL_BAND
    for _ in range(2):
        if kept.sum() < _FEWEST_READINGS:
            return plane, np.inf
        x, y, z = a - a[kept].mean(), b - b[kept].mean(), level - level[kept].mean()
        xx, yy, xy = (
            (x * x * kept).sum() + _TILT_PRIOR,
            (y * y * kept).sum() + _TILT_PRIOR,
            (x * y * kept).sum(),
        )
        xz, yz, determinant = (x * z * kept).sum(), (y * z * kept).sum(), xx * yy - xy * xy
        along_a, along_b = (xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant
        plane[axis], plane[(axis + 1) % 3], plane[(axis + 2) % 3] = 1, -along_a, -along_b
        plane[3] = (along_a * a + along_b * b - level)[kept].mean()
        off = np.abs(z - along_a * x - along_b * y)
        sigma = 1.25 * off[kept].mean()  # as for a normal distribution
        kept = off < max(2 * sigma, _THINNEST)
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
