"""Walls and boards continued into space that nothing has seen, as they probably go on there.

From the edge of what was seen of a flat surface, guesses step outward in its plane until they come to a
place that a view has seen. Each is a disc that blocks less the farther out it is, and the fewer edges lead
to it. The depth images themselves are asked, as a lattice cannot tell a thin board from the air beside it.
"""

from dataclasses import replace

import numpy as np

from nextview_models.mapping import discs as disc
from nextview_models.mapping.frames import UNREAD, Frame
from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.lattice import OUTER_CENTERS

_SEED_EVERY = 2  # of the flat discs. All of those that blinded a view are seeds, and they count for more
_BLINDING_WEIGHT = 3
_FLAT_ENOUGH = 0.9
_STEPS, _STEP = 7, 0.15  # a step is in diagonals
_BEARINGS, _GOLDEN_ANGLE = np.linspace(0, 2 * np.pi, 8, endpoint=False), np.pi * (3 - np.sqrt(5))
_RADIUS = 0.9 * _STEP
_FIRST_DEPTH, _FADE, _DEEPEST = 0.35, 0.8, 4.0  # the optical depth that one edge adds, and its fall a step
_DOUBT = 0.2  # is taken off, as a few edges alone may be those of a curved neighbour
_LIFT = 0.02  # a guess is looked for this far off its plane, on the side that was seen
_ON_SURFACE = 0.03  # a place this near to a reading, along its ray, has been seen
_GRAZING_COSINE = 0.3  # a sensor may return nothing from a surface that it sees more obliquely
_EDGE_ON_COSINE = 0.12  # and a ray that is more oblique than this may pass along a surface without meeting it
_REACH = float(OUTER_CENTERS[-1])
_SIDE = 2 * int(_REACH / _STEP + _STEPS + 2)  # of the grid that pools the guesses
_MOST_FRAMES = 24
# A walker is a float32 row: where it is, lifted off its plane; the plane's normal; its step; its depth.
_PLACE, _NORMAL, _STRIDE, _DEPTH = slice(0, 3), slice(3, 6), slice(6, 9), 9


class Completion:
    def __init__(self, half: np.ndarray) -> None:
        self._half = half.astype(np.float32)
        self._frames: list[Frame] = []  # newest first. Their images are the records' own

    def add(self, frames: list[Frame]) -> None:
        """Past the limit, the frame goes that is most like a newer one."""
        self._frames[:0] = map(replace, frames)
        while len(self._frames) > _MOST_FRAMES:
            poses = np.array([frame.pose[:, 2:].ravel() for frame in self._frames])
            apart = np.linalg.norm(poses[:, None] - poses, axis=2)
            del self._frames[np.where(np.tri(len(poses), k=-1), apart, np.inf).min(1).argmin()]

    def discs(self, seen: np.ndarray) -> np.ndarray:
        """The guesses that continue the `seen` discs."""
        near = (np.abs(seen[:, disc.CENTER : disc.CENTER + 3]) < _REACH).all(1)
        chosen = (np.arange(len(seen)) % _SEED_EVERY == 0) | (seen[:, disc.BLINDED] > 0)
        walkers, guesses = _set_out(seen[near & chosen & (seen[:, disc.FLATNESS] > _FLAT_ENOUGH)]), []
        for _ in range(_STEPS):
            walkers[:, _PLACE] += walkers[:, _STRIDE]
            walkers = walkers.compress((np.abs(walkers[:, _PLACE]) > self._half).any(1), 0)
            for frame in self._frames:
                ahead = frame.read_points(walkers[:, _PLACE], frame.view.clear_m)
                walkers = _still_unseen(walkers, ahead, frame.pose[:, 3].copy())
            guesses.append(walkers.copy())
            walkers[:, _DEPTH] *= _FADE
        pooled = _pooled(np.concatenate(guesses))
        pooled[:, disc.DEPTH] -= _DOUBT
        return pooled[pooled[:, disc.DEPTH] > 0]


def _set_out(seeds: np.ndarray) -> np.ndarray:
    """A walker from each disc along each bearing in its plane."""
    center, normal = seeds[:, disc.CENTER : disc.CENTER + 3], seeds[:, disc.NORMAL : disc.NORMAL + 3]
    first = np.cross(normal, np.where(np.abs(normal[:, 2:]) > 0.7, [1, 0, 0], [0, 0, 1]))
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    walkers = np.empty((len(seeds), len(_BEARINGS), _DEPTH + 1), np.float32)
    walkers[..., _PLACE], walkers[..., _NORMAL] = (center + _LIFT * normal)[:, None], normal[:, None]
    # Each disc's bearings are turned a little further, so that a small patch leaves no gaps between them.
    angles = _BEARINGS + _GOLDEN_ANGLE * np.arange(len(seeds))[:, None]
    walkers[..., _DEPTH] = _FIRST_DEPTH * np.where(seeds[:, disc.BLINDED, None], _BLINDING_WEIGHT, 1)
    walkers[..., _STRIDE] = (
        _STEP * np.stack([np.cos(angles), np.sin(angles)], -1) @ np.stack([first, np.cross(normal, first)], 1)
    )
    return walkers.reshape(-1, _DEPTH + 1)


@kernel
def _still_unseen(walkers: np.ndarray, ahead: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """Less those at a place where the frame would have read surface, had there been any."""
    count = 0
    for n in range(len(walkers)):
        x, y, z = eye[0] - walkers[n, 0], eye[1] - walkers[n, 1], eye[2] - walkers[n, 2]
        along = x * walkers[n, 3] + y * walkers[n, 4] + z * walkers[n, 5]
        limit = _GRAZING_COSINE if ahead[n] == UNREAD else _EDGE_ON_COSINE
        telling = along * along > limit**2 * (x * x + y * y + z * z)
        if not (abs(ahead[n]) < _ON_SURFACE or (telling and (ahead[n] > 0 or ahead[n] == UNREAD))):
            for column in range(walkers.shape[1]):
                walkers[count, column] = walkers[n, column]
            count += 1
    return walkers[:count]


@kernel
def _pooled(guesses: np.ndarray) -> np.ndarray:
    """A disc for each place and facing of some walkers."""
    pooled, count = np.zeros((len(guesses), disc.COLUMNS), np.float32), 0
    rows = np.full(3 * _SIDE**3, -1, np.int32)
    for guess in guesses:
        key = 2 if abs(guess[5]) > max(abs(guess[3]), abs(guess[4])) else int(abs(guess[4]) > abs(guess[3]))
        for axis in range(3):
            key = key * _SIDE + int(guess[axis] / _STEP + _SIDE / 2)
        if rows[key] < 0:
            for axis in range(3):
                pooled[count, disc.CENTER + axis] = guess[axis] - _LIFT * guess[3 + axis]
                pooled[count, disc.NORMAL + axis] = guess[3 + axis]
            pooled[count, disc.RADIUS], rows[key] = _RADIUS, count
            count += 1
        pooled[rows[key], disc.DEPTH] = min(pooled[rows[key], disc.DEPTH] + guess[_DEPTH], _DEEPEST)
    return pooled[:count]
