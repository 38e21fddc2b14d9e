"""What stands around the target, on a coarse lattice. The network guesses from it what is still unseen."""

import numpy as np

from nextview_models.mapping import readings as column
from nextview_models.mapping.evidence import Evidence, low_level
from nextview_models.mapping.frames import OUT_OF_VIEW, UNREAD
from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.lattice import CELLS, OUTER_AXES, OUTER_EDGE, OUTER_KNEE, Lattice
from nextview_models.mapping.votes import FEWEST_VOTES, MOST_VOTES, UNSEEN

# The planes of `OuterMap.cells`. All but SOLID are as in the inner map.
AHEAD, UNREAD_VIEWS, SOLID, VOTES, PLANES = range(5)
_FLOOR_SOLIDITY = 0.3  # what the target stands on blocks few views, so it counts for less
_CLEARLY_FREE = 0.25  # diagonals before the surface: more than a cell


class OuterMap:
    def __init__(self, lattice: Lattice) -> None:
        self._floor = low_level(lattice)
        self.cells = np.zeros((PLANES, CELLS, CELLS, CELLS), np.float32)
        self.cells[AHEAD] = UNSEEN

    def add(self, evidence: Evidence) -> np.ndarray:
        """Returns (n,) bool: which of the outer readings earlier frames outvote."""
        ahead = np.full((CELLS,) * 3, OUT_OF_VIEW)
        for frame in evidence.frames:
            frame.read_cells(ahead, OUTER_AXES, frame.clear_m)
        solid = np.zeros(CELLS**3 + 1, np.float32)
        _mark(solid, evidence.inner.compress(~evidence.boxed, 0), self._floor)
        cells = _mark(solid, evidence.outer, self._floor)
        _vote(self.cells.reshape(PLANES, -1), solid, ahead.ravel())
        return np.append(self.cells[VOTES] <= 0, False)[cells]


@kernel
def outer_cell(x: np.float32, y: np.float32, z: np.float32) -> int:
    """The flat index of a point's cell, or CELLS cubed beyond the lattice."""
    cell, inside = 0, True
    for along in (x, y, z):
        warped = along / (abs(along) + np.float32(OUTER_KNEE)) * np.float32(1 / OUTER_EDGE)
        inside &= bool(abs(warped) < 1)
        cell = cell * CELLS + min(int((warped + np.float32(1)) * np.float32(CELLS / 2)), CELLS - 1)
    return cell if inside else CELLS**3


@kernel
def _mark(solid: np.ndarray, readings: np.ndarray, floor: float) -> np.ndarray:
    """Raises each reading's cell in `solid`, and returns those cells. The last stands for all beyond."""
    cells = np.empty(len(readings), np.int64)
    for n in range(len(readings)):
        cells[n] = cell = outer_cell(readings[n, column.X], readings[n, column.Y], readings[n, column.Z])
        solid[cell] = max(solid[cell], 1.0 if readings[n, column.Z] > floor else _FLOOR_SOLIDITY)
    return cells


@kernel
def _vote(planes: np.ndarray, solid: np.ndarray, ahead: np.ndarray) -> None:
    for cell in range(len(ahead)):
        if ahead[cell] > UNREAD:
            planes[AHEAD, cell] = max(planes[AHEAD, cell], min(max(ahead[cell], -1), 1))
        elif ahead[cell] > OUT_OF_VIEW:
            planes[UNREAD_VIEWS, cell] += 1
        votes = planes[VOTES, cell]
        if solid[cell]:
            votes = 1 if votes == -1 else min(votes + 1, MOST_VOTES)
        elif ahead[cell] > _CLEARLY_FREE:
            votes = max(votes - 1, FEWEST_VOTES)
        planes[VOTES, cell] = votes
        planes[SOLID, cell] = max(planes[SOLID, cell], solid[cell]) if votes > 0 else 0
