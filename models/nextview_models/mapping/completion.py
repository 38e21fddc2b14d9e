"""Walls and boards continued into space that nothing has seen, as they probably go on there.

From the edge of what was seen of a flat surface, guesses step outward in its plane until they meet space
that a view has seen. Each is a disc that blocks less the farther out it is, and the fewer edges lead to it.
"""

import numpy as np

from nextview_models.mapping import discs as disc
from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.lattice import CELLS
from nextview_models.mapping.outer_map import AHEAD, SOLID, UNREAD_VIEWS, outer_cell

_FLAT_ENOUGH = 0.9  # the length of the mean of a disc's unit normals
_SEED_EVERY = 2  # of the discs
_BEARINGS, _STEPS, _STEP = 8, 5, 0.15  # a step is in diagonals
_ANGLES = np.linspace(0, 2 * np.pi, _BEARINGS, endpoint=False)
_COSINES, _SINES = np.cos(_ANGLES), np.sin(_ANGLES)
_RADIUS_STEPS = 0.9
_FIRST_DEPTH, _FADE, _DEEPEST = 0.3, 0.75, 2.5  # the optical depth that one edge adds, and its fall a step
_SEEN_FREE = 0.08  # diagonals before a reading: about a cell of the outer lattice
_SIDE = 40  # guesses are pooled on a grid of this many steps a side, which spans the outer lattice


@kernel
def continued(discs: np.ndarray, outer: np.ndarray, half: np.ndarray) -> np.ndarray:
    """More discs, from the seen ones, the outer map's (PLANES, cells) and the inner lattice's half sides."""
    guesses, count = np.empty((_SIDE**3 // 8, disc.COLUMNS), np.float32), 0
    rows = np.full(3 * _SIDE**3, -1, np.int16)  # by the axis that a guess faces, and by its place
    for seed in range(0, len(discs), _SEED_EVERY):
        if discs[seed, disc.FLATNESS] < _FLAT_ENOUGH:
            continue
        nx, ny, nz = discs[seed, disc.NORMAL], discs[seed, disc.NORMAL + 1], discs[seed, disc.NORMAL + 2]
        facing = 2 if abs(nz) > max(abs(nx), abs(ny)) else int(abs(ny) > abs(nx))
        # Two directions in the plane, at right angles.
        ax, ay, az = (nz, 0.0, -nx) if facing == 2 else (-ny, nx, 0.0)
        length = np.sqrt(ax * ax + ay * ay + az * az) / _STEP
        ax, ay, az = ax / length, ay / length, az / length
        bx, by, bz = ny * az - nz * ay, nz * ax - nx * az, nx * ay - ny * ax
        for bearing in range(_BEARINGS):
            cosine, sine = _COSINES[bearing], _SINES[bearing]
            x, y, z = discs[seed, disc.CENTER], discs[seed, disc.CENTER + 1], discs[seed, disc.CENTER + 2]
            for step in range(_STEPS):
                x, y, z = (
                    x + cosine * ax + sine * bx,
                    y + cosine * ay + sine * by,
                    z + cosine * az + sine * bz,
                )
                cell = outer_cell(np.float32(x), np.float32(y), np.float32(z))
                if cell == CELLS**3 or (abs(x) < half[0] and abs(y) < half[1] and abs(z) < half[2]):
                    break
                if outer[SOLID, cell] or outer[UNREAD_VIEWS, cell] or outer[AHEAD, cell] > _SEEN_FREE:
                    break
                place = facing
                for along in (x, y, z):
                    place = place * _SIDE + int(along / _STEP + _SIDE / 2)
                if rows[place] < 0:
                    if count == len(guesses):
                        break
                    guesses[count] = discs[seed]
                    guesses[count, disc.CENTER], guesses[count, disc.CENTER + 1] = x, y
                    guesses[count, disc.CENTER + 2] = z
                    guesses[count, disc.RADIUS], guesses[count, disc.DEPTH] = _RADIUS_STEPS * _STEP, 0
                    rows[place], count = count, count + 1
                depth = guesses[rows[place], disc.DEPTH] + _FIRST_DEPTH * _FADE**step
                guesses[rows[place], disc.DEPTH] = min(depth, _DEEPEST)
    return guesses[:count].copy()
