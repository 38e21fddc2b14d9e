"""The target's surface and the free space in its box, fused from frames that agree with each other."""

import numpy as np
from scipy import ndimage

from nextview_models.mapping import readings as column
from nextview_models.mapping.evidence import Evidence
from nextview_models.mapping.frames import FIRM_MARGIN, OUT_OF_VIEW, UNREAD
from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.lattice import CELLS, Lattice
from nextview_models.mapping.memory import ViewMemory
from nextview_models.mapping.supports import Support
from nextview_models.mapping.votes import FEWEST_VOTES, MOST_VOTES, UNSEEN

# The planes of `InnerMap.cells`.
AHEAD = 0  # the most that the cell lay before a seen surface; negative behind it
UNREAD_VIEWS = 1  # how many frames looked at it and got no depth
OTHER = 2  # 1 if it holds something that is not the target
COUNT = 3  # the target's readings in it
DENSITY = 4  # of the finest of those
VOTES = 5
NEIGHBOUR = 6  # 1 if a labelled frame showed another object in it
PLANES = 7
# The columns of `InnerMap.facing`: sums over the target's readings in a block of 2x2x2 cells.
NORMAL, TO_CAMERA, READINGS, FACING_COLUMNS = 0, 3, 6, 7

_ENOUGH_READINGS = 60  # for a frame to count as one whole view of the target
# A frame is coarse if its pitch is over both of these: in diagonals, and in pitches of the finest frame.
_COARSE_PITCH, _COARSE_RATIO = 0.04, 2.5
_FEWEST_CONFLICTS = 20  # cells
_SEEN_THROUGH_SHARE, _FLOATING_SHARE = 0.3, 0.45
_OF_WHOLE_SURFACE = 0.05
_EDGE_ON_COSINE, _SAME_SIDE_COSINE = 0.35, 0.93
_WITNESS_SHARE = 0.1  # of the cells, seen free
_FEWEST_OVERTURNED = 8


class InnerMap:
    def __init__(self, lattice: Lattice, labelled: bool) -> None:
        """With `labelled`, the target has a label, and is unseen until a frame shows that label."""
        self.lattice, self.labelled, self._awaits_label = lattice, labelled, labelled
        self.cells = np.zeros((PLANES, CELLS, CELLS, CELLS), np.float32)
        self.cells[AHEAD] = UNSEEN
        self.facing = np.zeros((*(CELLS // 2,) * 3, FACING_COLUMNS), np.float32)
        self.memory = ViewMemory(lattice)
        self.supports: dict[int, Support] = {}
        self.witnesses = 0  # frames that showed the target, or much of its box free
        self.finest_pitch = np.inf  # of the frames that showed the target

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes + self.facing.nbytes + self.memory.nbytes

    def conflict_with(self, evidence: Evidence) -> float:
        """Over 1 if the frame sees through much of the surface, or puts much of its own in free space."""
        hit = np.zeros(CELLS**3, bool)
        hit[evidence.cells[self._own(evidence)]] = True
        in_free_space = np.count_nonzero(self.cells[VOTES].ravel()[hit] < 0)
        floating = in_free_space / max(_FEWEST_CONFLICTS, _FLOATING_SHARE * np.count_nonzero(hit))
        if self._is_coarse(evidence):
            return floating
        surface = np.flatnonzero(self.cells[COUNT] > 0)
        ahead = evidence.ahead.ravel()[surface]
        through = np.count_nonzero(self._seen_through(evidence)[surface])
        confirmed, framed = np.count_nonzero(np.abs(ahead) < FIRM_MARGIN), np.count_nonzero(ahead > UNREAD)
        bars = _FEWEST_CONFLICTS, confirmed, _SEEN_THROUGH_SHARE * framed, _OF_WHOLE_SURFACE * len(surface)
        return max(floating, float(through / np.array(bars).max()))

    def add(self, evidence: Evidence) -> None:
        own, coarse, used = self._own(evidence), self._is_coarse(evidence), np.ones(len(evidence.cells), bool)
        if coarse:
            used = own & ~self._near_surface(evidence.pitch)[evidence.cells]
        else:
            self.supports |= evidence.supports
        self._awaits_label &= not own.any()
        planes, hit = self.cells.reshape(PLANES, -1), np.zeros(CELLS**3, bool)
        hit[evidence.cells[used]] = True
        # A coarse frame's pixels are wider than the cells, so it would wear the silhouette away.
        ahead = evidence.firmly_ahead - np.float32(evidence.pitch) if coarse else evidence.ahead
        overturned = _vote(planes, hit, ahead.ravel(), self._seen_through(evidence), coarse)
        if np.count_nonzero(overturned) >= _FEWEST_OVERTURNED:
            self._forget_behind(evidence, overturned)
        weight = evidence.sharpest[0].view.spacing_px ** 2
        facing = self.facing.reshape(-1, FACING_COLUMNS)
        _mark(planes, facing, evidence.inner, evidence.cells, used, own, evidence.eye, weight)

        shown = 0.0 if coarse else min(np.count_nonzero(own) * weight / _ENOUGH_READINGS, 1.0)
        if shown:
            self.finest_pitch = min(self.finest_pitch, evidence.pitch)
        self.witnesses += bool(shown == 1 or np.count_nonzero(ahead > 0) > _WITNESS_SHARE * ahead.size)
        if not coarse:
            self.memory.add(evidence, shown)

    def _own(self, evidence: Evidence) -> np.ndarray:
        """(n,) bool: which of the frame's inner readings are the target's."""
        labels = evidence.inner[:, column.OWN]
        known_neighbour = self.cells[NEIGHBOUR].ravel()[evidence.cells] > 0
        presumed = (labels == column.UNLABELLED) & ~known_neighbour & (not self._awaits_label)
        return evidence.boxed & ((labels == 1) | presumed)

    def _seen_through(self, evidence: Evidence) -> np.ndarray:
        return _seen_through(
            evidence.firmly_ahead, self.cells[COUNT], self.facing, self.lattice.axes, evidence.eye
        )

    def _is_coarse(self, evidence: Evidence) -> bool:
        return evidence.pitch > max(_COARSE_PITCH, _COARSE_RATIO * self.finest_pitch)

    def _near_surface(self, pitch: float) -> np.ndarray:
        """For each cell, flat: whether surface has been seen within a coarse frame's `pitch` of it."""
        reach = np.ceil(pitch * CELLS / (2 * self.lattice.half)).clip(max=CELLS).astype(int)
        return ndimage.maximum_filter(self.cells[COUNT] > 0, 2 * reach + 1).ravel()

    def _forget_behind(self, evidence: Evidence, overturned: np.ndarray) -> None:
        """Something new stands where space was free, so what it now hides may no longer be free either."""
        centers, ahead = self.lattice.cell_centers(1), evidence.ahead.ravel()
        hidden = np.flatnonzero((ahead > UNREAD) & (ahead < 0))
        rays = centers[hidden] - evidence.eye
        lengths = np.linalg.norm(rays, axis=1, keepdims=True)
        hiders = (centers[hidden] + rays / lengths * ahead[hidden, None]) / self.lattice.half
        index = ((hiders + 1) * (CELLS / 2)).clip(0, CELLS - 1).astype(int)
        behind = hidden[overturned[np.ravel_multi_index(tuple(index.T), (CELLS,) * 3)]]
        planes = self.cells.reshape(PLANES, -1)
        planes[AHEAD, behind] = np.maximum(ahead[behind], -1)
        planes[VOTES, behind] = np.maximum(planes[VOTES, behind], 0)


@kernel
def _seen_through(
    firmly_ahead: np.ndarray, count: np.ndarray, facing: np.ndarray, axes: np.ndarray, eye: np.ndarray
) -> np.ndarray:
    """For each cell, flat: whether a frame saw clean through it, and could not have missed its surface.

    A sheet that is seen edge on can pass between the rays.
    """
    through = firmly_ahead.ravel() > FIRM_MARGIN
    for cell in np.flatnonzero(through & (count.ravel() > 0)):
        i, j, k = cell // CELLS**2, cell // CELLS % CELLS, cell % CELLS
        sums, x, y, z = (
            facing[i // 2, j // 2, k // 2],
            eye[0] - axes[0, i],
            eye[1] - axes[1, j],
            eye[2] - axes[2, k],
        )
        scale = np.sqrt(x * x + y * y + z * z) * sums[READINGS]
        faces = abs(sums[NORMAL] * x + sums[NORMAL + 1] * y + sums[NORMAL + 2] * z)
        as_before = sums[TO_CAMERA] * x + sums[TO_CAMERA + 1] * y + sums[TO_CAMERA + 2] * z
        through[cell] = faces > _EDGE_ON_COSINE * scale or as_before > _SAME_SIDE_COSINE * scale
    return through


@kernel
def _vote(
    planes: np.ndarray, hit: np.ndarray, ahead: np.ndarray, through: np.ndarray, coarse: bool
) -> np.ndarray:
    """Updates the votes and the free space. Returns the cells that were free, and now hold surface."""
    overturned = np.zeros(len(hit), np.bool_)
    for cell in range(len(hit)):
        if ahead[cell] > UNREAD:
            planes[AHEAD, cell] = max(planes[AHEAD, cell], min(max(ahead[cell], -1), 1))
        elif ahead[cell] > OUT_OF_VIEW and not coarse:
            planes[UNREAD_VIEWS, cell] += 1
        votes = planes[VOTES, cell]
        if hit[cell]:
            # The newer frame wins a tie.
            planes[VOTES, cell] = 1 if votes == -1 else min(votes + 1, MOST_VOTES)
            if votes == -1:
                overturned[cell], planes[AHEAD, cell] = True, 0
        elif through[cell] and not coarse:
            planes[VOTES, cell] = max(votes - 1, FEWEST_VOTES)
            if votes == 1:
                planes[OTHER, cell] = planes[COUNT, cell] = planes[DENSITY, cell] = 0
                planes[NEIGHBOUR, cell] = 0
    return overturned


@kernel
def _mark(
    planes: np.ndarray,
    facing: np.ndarray,
    readings: np.ndarray,
    cells: np.ndarray,
    used: np.ndarray,
    own: np.ndarray,
    eye: np.ndarray,
    weight: float,
) -> None:
    """Adds the `used` readings whose cells have won their vote."""
    for n, cell in enumerate(cells):
        if planes[VOTES, cell] <= 0 or not used[n]:
            continue
        if not own[n]:
            planes[OTHER, cell] = 1
            if readings[n, column.OWN] == 0 and not planes[COUNT, cell]:
                planes[NEIGHBOUR, cell] = 1
            continue
        density = readings[n, column.DENSITY]
        if density * _COARSE_RATIO**4 < planes[DENSITY, cell]:
            continue
        planes[COUNT, cell] += weight
        planes[DENSITY, cell], planes[NEIGHBOUR, cell] = max(planes[DENSITY, cell], density), 0
        i, j, k = cell // CELLS**2, cell // CELLS % CELLS, cell % CELLS
        block = (i // 2 * (CELLS // 2) + j // 2) * (CELLS // 2) + k // 2
        back = eye[0] - readings[n, column.X], eye[1] - readings[n, column.Y], eye[2] - readings[n, column.Z]
        distance = np.sqrt(back[0] ** 2 + back[1] ** 2 + back[2] ** 2) + 1e-12
        for axis in range(3):
            facing[block, NORMAL + axis] += readings[n, column.NX + axis]
            facing[block, TO_CAMERA + axis] += back[axis] / distance
        facing[block, READINGS] += 1
