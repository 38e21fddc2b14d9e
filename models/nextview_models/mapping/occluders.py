"""Seen surface around the target as small discs.

Readings are pooled in cubes that double in size with the distance from the target, so that each disc spans
a few degrees from there, and a wall blocks as surely at 50 diagonals as at one, however thin it is.
"""

import math

import numpy as np

from nextview_models.mapping import discs as disc
from nextview_models.mapping import readings as column
from nextview_models.mapping.frames import Frame
from nextview_models.mapping.kernels import inlined, kernel
from nextview_models.mapping.votes import MOST_VOTES

# The columns of a pool. Positions are relative to its first reading, which keeps float32 sums exact enough.
_ORIGIN, _SUM, _NORMAL = 0, 3, 6  # three columns each
_SQUARES, _COUNT, _GAP, _VOTES, _LAST_FRAME, _BLINDED, _COLUMNS = range(9, 16)

_SMALLEST_CUBE = (
    0.06  # diagonals. Cubes double each time that a reading lies more than _CUBES_OUT of them out
)
_CUBES_OUT = 18
_SLOTS, _MOST_POOLS = 1 << 15, 24_000
_SPREAD_TO_RADIUS = 1.9  # a full square's corner is 1.73 times its RMS radius out
_GAP_TO_RADIUS = 0.6
_LEAST_INCIDENCE = 0.3  # a grazing reading stands for a long patch, but a disc that long would also be wide


class Occluders:
    def __init__(self) -> None:
        self._pools = np.zeros((0, _COLUMNS), np.float32)
        self._keys = np.zeros(0, np.int64)
        self._slots = np.full(_SLOTS, -1, np.int16)  # a hash table, from a cube's key to its pool
        self._frames = 0

    @property
    def nbytes(self) -> int:
        return self._pools.nbytes + self._keys.nbytes + self._slots.nbytes

    def discs(self) -> np.ndarray:
        return _discs_of(self._pools)

    def add(self, readings: np.ndarray, frames: list[Frame], eye: np.ndarray, blind: bool) -> None:
        """Adds one record's readings, and takes a vote from each disc that its frames see through."""
        self._frames += 1
        held, room = len(self._keys), min(len(self._keys) + len(readings), _MOST_POOLS)
        pools, keys = np.empty((room, _COLUMNS), np.float32), np.empty(room, np.int64)
        pools[:held], keys[:held] = self._pools, self._keys
        count = _pool(pools, keys, held, self._slots, readings, eye, self._frames)
        self._pools, self._keys = pools[:count].copy(), keys[:count].copy()
        self._pools[self._pools[:, _LAST_FRAME] == self._frames, _BLINDED] += blind
        missed = np.flatnonzero((self._pools[:, _LAST_FRAME] < self._frames) & (self._pools[:, _VOTES] > 0))
        discs = _discs_of(self._pools[missed])
        for frame in frames:
            through = (
                frame.read_points(discs[:, disc.CENTER : disc.CENTER + 3], frame.firmly_clear_m)
                > discs[:, disc.RADIUS]
            )
            self._pools[missed[through], _VOTES] -= 1


@kernel
def _key_of(x: float, y: float, z: float) -> int:
    reach, size, key = max(abs(x), abs(y), abs(z)), _SMALLEST_CUBE, 0
    while reach > _CUBES_OUT * size:
        size, key = 2 * size, key + 1
    for along in (x, y, z):
        # The odd offset keeps a floor or a wall at a round distance off the cubes' faces.
        key = key * 64 + int(along / size + 32.37)
    return key


@kernel
def _pool(
    pools: np.ndarray,
    keys: np.ndarray,
    count: int,
    slots: np.ndarray,
    readings: np.ndarray,
    eye: np.ndarray,
    frame: int,
) -> int:
    """Adds a frame's readings to the first `count` pools, and to new ones. Returns their new number."""
    for n in range(len(readings)):
        key = _key_of(readings[n, column.X], readings[n, column.Y], readings[n, column.Z])
        slot = (key * 2654435761 >> 13) % _SLOTS
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) % _SLOTS
        if slots[slot] < 0:
            if count == len(pools):
                continue
            slots[slot], keys[count], pools[count, _VOTES] = count, key, 0
            count += 1
        _add_reading(pools, slots[slot], readings, n, eye, frame)
    return count


@inlined
def _add_reading(
    pools: np.ndarray, row: int, readings: np.ndarray, n: int, eye: np.ndarray, frame: int
) -> None:
    if pools[row, _VOTES] <= 0:
        for field in range(_COLUMNS):
            pools[row, field] = readings[n, column.X + field] if field < _SUM else 0
        pools[row, _GAP] = np.inf
    if pools[row, _LAST_FRAME] < frame:
        pools[row, _LAST_FRAME], pools[row, _VOTES] = frame, min(pools[row, _VOTES] + 1, MOST_VOTES)
    agreement = incidence = distance = np.float32(0)
    for axis in range(3):
        back = eye[axis] - readings[n, column.X + axis]
        agreement += pools[row, _NORMAL + axis] * readings[n, column.NX + axis]
        incidence += back * readings[n, column.NX + axis]
        distance += back * back
    distance = np.sqrt(distance) + np.float32(1e-12)
    for axis in range(3):
        offset = readings[n, column.X + axis] - pools[row, _ORIGIN + axis]
        pools[row, _SUM + axis] += offset
        pools[row, _SQUARES] += offset * offset
        # The two faces of a thin board add up. With no normal at all, the disc faces the camera.
        normal = readings[n, column.NX + axis] if agreement >= 0 else -readings[n, column.NX + axis]
        pools[row, _NORMAL + axis] += normal + 0.01 * (eye[axis] - readings[n, column.X + axis]) / distance
    pools[row, _COUNT] += 1
    cosine = max(incidence / distance, _LEAST_INCIDENCE) if incidence else 1.0
    pools[row, _GAP] = min(pools[row, _GAP], readings[n, column.PITCH] / cosine)


@kernel
def _discs_of(pools: np.ndarray) -> np.ndarray:
    """A disc for each pool that has a vote: wide enough to cover its readings and the gaps between them."""
    discs, count = np.empty((len(pools), disc.COLUMNS), np.float32), 0
    for row in range(len(pools)):
        if pools[row, _VOTES] <= 0:
            continue
        variance = pools[row, _SQUARES] / pools[row, _COUNT]
        length = math.hypot(math.hypot(pools[row, _NORMAL], pools[row, _NORMAL + 1]), pools[row, _NORMAL + 2])
        for axis in range(3):
            mean = pools[row, _SUM + axis] / pools[row, _COUNT]
            variance -= mean * mean
            discs[count, disc.CENTER + axis] = pools[row, _ORIGIN + axis] + mean
            discs[count, disc.NORMAL + axis] = pools[row, _NORMAL + axis] / (length + 1e-12)
        spread = _SPREAD_TO_RADIUS * np.sqrt(max(variance, 0))
        discs[count, disc.RADIUS] = spread + _GAP_TO_RADIUS * pools[row, _GAP]
        discs[count, disc.DEPTH], discs[count, disc.BLINDED] = disc.OPAQUE, min(pools[row, _BLINDED], 1)
        discs[count, disc.FLATNESS] = length / pools[row, _COUNT] if pools[row, _COUNT] > 2 else 0
        count += 1
    return discs[:count]
