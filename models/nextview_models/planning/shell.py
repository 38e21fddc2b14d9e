"""Where further moves may go when the caller does not say."""

import numpy as np

from nextview_models.mapping.camera import Camera, facing
from nextview_models.mapping.fusion import OTHER
from nextview_models.mapping.lattice import CELLS, OUTER_CENTERS
from nextview_models.mapping.target_map import TargetMap

SHELL_POSES = 192
_ABOVE_FLOOR = 0.1
_OUTER_EDGES = (OUTER_CENTERS[1:] + OUTER_CENTERS[:-1]) / 2


def _offsets() -> np.ndarray:
    """A golden-angle spiral of directions, with radii from 0.8 to 1.8 in a second sequence."""
    index = np.arange(SHELL_POSES)
    rise = -0.15 + 1.12 * (index + 0.5) / SHELL_POSES
    azimuth, radius = index * np.pi * (3 - np.sqrt(5)), 0.8 + (index * (np.sqrt(2) - 1)) % 1
    level = np.sqrt(1 - rise**2)
    return radius[:, None] * np.stack([level * np.cos(azimuth), level * np.sin(azimuth), rise], -1)


_OFFSETS = _offsets()


def shell_poses(target_map: TargetMap, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """(R, 3, 4) lattice-from-camera, and which of them are in range and outside seen obstacles.

    The floor is taken to be at the bottom of the box.
    """
    lattice, position = target_map.lattice, _OFFSETS.copy()
    position[:, 2] = np.maximum(position[:, 2], _ABOVE_FLOOR - lattice.half[2])
    distance_m = np.linalg.norm(position, axis=1) * lattice.unit_m
    cell = np.searchsorted(_OUTER_EDGES, position).clip(max=CELLS - 1)
    usable = (distance_m >= camera.min_depth_m) & (distance_m <= camera.max_depth_m)
    usable &= target_map.outer[OTHER][tuple(cell.T)] < 0.5
    return facing(position, np.zeros(3))[:, :3].astype(np.float32), usable
