"""Where further moves may go when the caller does not say."""

import numpy as np

from nextview_models.mapping.camera import facing
from nextview_models.mapping.lattice import OUTER_CENTERS
from nextview_models.mapping.outer_map import SOLID
from nextview_models.mapping.target_map import TargetMap
from nextview_models.network.lookahead import SHORTEST_ASSUMED_STEP

SHELL_POSES = 128
_NEAREST, _FARTHEST = 0.8, 1.8  # diagonals from the box's centre, unless the robot keeps nearer or farther
_MOST_STANDOFF = 8
_LOWEST_RISE, _HIGHEST_RISE = -0.15, 0.97
_ABOVE_FLOOR = 0.1
_STEPS_ACROSS = 5  # the shell shrinks until its far side is this many steps away
_OUTER_EDGES = (OUTER_CENTERS[1:] + OUTER_CENTERS[:-1]) / 2

# A golden-angle spiral of directions, with radii in a second even sequence.
_INDEX = np.arange(SHELL_POSES)
_AZIMUTHS = _INDEX * np.pi * (3 - np.sqrt(5))
_RADII = _NEAREST + (_FARTHEST - _NEAREST) * (_INDEX * (np.sqrt(2) - 1) % 1)


def shell_poses(target_map: TargetMap, current: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """(R, 3, 4) lattice-from-camera poses that face the target, and which are outside seen obstacles.

    `current` (3,) and `step` are in the lattice's frame. The floor is taken to be at the bottom of the box,
    unless the robot has been under it.
    """
    eyes, bottom = np.vstack([target_map.taken.eyes, current]), -target_map.lattice.half[2]
    closest = max(np.linalg.norm(eyes, axis=1).min(), 1e-3)
    standoff = min(closest / np.clip(closest, _NEAREST, _FARTHEST), _MOST_STANDOFF)
    from_below = eyes[:, 2].min() < bottom - _ABOVE_FLOOR
    rise = np.interp(
        _INDEX + 0.5, (0, SHELL_POSES), (-_HIGHEST_RISE if from_below else _LOWEST_RISE, _HIGHEST_RISE)
    )
    level = np.sqrt(1 - rise**2)
    directions = np.stack([level * np.cos(_AZIMUTHS), level * np.sin(_AZIMUTHS), rise], -1)
    position = _drawn_toward(current, directions, standoff * _RADII, step)
    if not from_below:
        position[:, 2] = np.maximum(position[:, 2], bottom + _ABOVE_FLOOR)
    cell = np.searchsorted(_OUTER_EDGES, position)
    return facing(position, np.zeros(3))[:, :3].astype(np.float32), target_map.outer.cells[SOLID][
        tuple(cell.T)
    ] < 0.5


def _drawn_toward(current: np.ndarray, directions: np.ndarray, radii: np.ndarray, step: float) -> np.ndarray:
    """(R, 3) positions. With a short step, each keeps only a share of its angle and radius from `current`."""
    distance = max(float(np.linalg.norm(current)), 1e-3)
    share = _STEPS_ACROSS * max(step / distance, SHORTEST_ASSUMED_STEP) / np.pi
    if share >= 1:
        return directions * radii[:, None]
    cosines = (directions @ current / distance).clip(-1, 1)[:, None]
    across = directions - cosines * current / distance
    across /= np.linalg.norm(across, axis=1, keepdims=True) + 1e-9
    angles = share * np.arccos(cosines)
    turned = np.cos(angles) * current / distance + np.sin(angles) * across
    return turned * (distance + share * (radii[:, None] - distance))
