"""Where each part of the box was looked at from, and what came back."""

import numpy as np

from nextview_models.mapping.evidence import Evidence
from nextview_models.mapping.frames import OUT_OF_VIEW, UNREAD
from nextview_models.mapping.lattice import CELLS, DIRECTIONS, Lattice

PARTS_A_SIDE = 4
PARTS = PARTS_A_SIDE**3
RECENT_VIEWS = 32
# What a look at a part can bring back: anything at all; something nearer, outside the box; or no depth.
LOOKED, BLOCKED, NO_DEPTH, OUTCOMES = range(4)
# How fast each is forgotten with the angle from the view: by half at about 17, 27 and 21 degrees.
_SHARPNESS = np.array([16, 6, 10], np.float32)[:, None]
_VISITED_SHARPNESS = 4
_SAMPLE_STEP = CELLS // PARTS_A_SIDE // 2  # each part is judged by 2x2x2 of its cells
_FAR_AWAY = 1e3
_HALVES = np.kron(np.eye(PARTS_A_SIDE), [0.5, 0.5])
_PART_MEANS = np.kron(np.kron(_HALVES, _HALVES), _HALVES).astype(np.float32)
_DIRECTIONS = DIRECTIONS.astype(np.float32)


class ViewMemory:
    def __init__(self, lattice: Lattice) -> None:
        self._half, self._samples = lattice.half, lattice.cell_centers(_SAMPLE_STEP)
        self._centers = _by_part(self._samples)
        # For each part, outcome and direction: how near such a look came, from 1 on the spot to 0.
        self.tried = np.zeros((PARTS, OUTCOMES, len(DIRECTIONS)), np.float32)
        # The rest counts only the views that showed the target.
        self.scatter = np.zeros((PARTS, 3, 3), np.float32)  # the sum of d d^T over the views' directions d
        self.visited = np.zeros(len(DIRECTIONS), np.float32)  # as `tried`, for the target as a whole
        self.recent = np.full((RECENT_VIEWS, 6), _FAR_AWAY, np.float32)  # centres and optical axes
        self.views = 0.0
        self.spacing_px = 0.0  # their mean

    @property
    def nbytes(self) -> int:
        return self.tried.nbytes + self.scatter.nbytes

    def add(self, evidence: Evidence, shown: float) -> None:
        """`shown` is how much of a view of the target the frame was, from 0 to 1."""
        shares = _by_part(self._outcomes(evidence))
        if not shares.any():
            return
        toward = _unit(evidence.eye - self._centers)
        nearness = np.exp(_SHARPNESS * (toward @ _DIRECTIONS.T - 1)[:, None])
        np.maximum(self.tried, shares[..., None] * nearness, out=self.tried)
        if not shown:
            return
        overall = np.exp(_VISITED_SHARPNESS * (_DIRECTIONS @ _unit(evidence.eye) - 1))
        np.maximum(self.visited, np.float32(shown) * overall, out=self.visited)
        self.scatter += shown * shares[:, LOOKED, None, None] * toward[:, :, None] * toward[:, None]
        frame = evidence.frames[0]
        self.recent = np.vstack([np.r_[evidence.eye, frame.pose[:, 2]], self.recent[:-1]])
        self.views += shown
        self.spacing_px += (frame.view.spacing_px - self.spacing_px) * shown / self.views

    def _outcomes(self, evidence: Evidence) -> np.ndarray:
        """(samples, OUTCOMES) float32, each 0 or 1."""
        some = slice(_SAMPLE_STEP // 2, None, _SAMPLE_STEP)
        ahead = evidence.ahead[some, some, some].ravel()
        surface = self._samples + _unit(self._samples - evidence.eye) * ahead[:, None]
        blocked = (ahead > UNREAD) & (ahead < 0) & (np.abs(surface) > self._half).any(1)
        return np.stack([ahead > OUT_OF_VIEW, blocked, ahead == UNREAD], 1).astype(np.float32)


def _by_part(samples: np.ndarray) -> np.ndarray:
    """(PARTS, C): the mean of (samples, C) over each part."""
    return _PART_MEANS @ samples


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))
