"""Where further moves may go when the caller does not say."""

from functools import lru_cache

import numpy as np

from nextview_models.mapping.camera import Camera, facing
from nextview_models.mapping.fusion import OTHER
from nextview_models.mapping.lattice import OUTER_CENTERS
from nextview_models.mapping.target_map import TargetMap

SHELL_POSES = 128
_ABOVE_FLOOR = 0.1
_OUTER_EDGES = (OUTER_CENTERS[1:] + OUTER_CENTERS[:-1]) / 2


@lru_cache(maxsize=256)
def _shell(lowest: float) -> np.ndarray:
    """A golden-angle spiral of directions, with radii from 0.8 to 1.8 in a second even sequence."""
    index = np.arange(SHELL_POSES)
    rise = -0.15 + 1.12 * (index + 0.5) / SHELL_POSES
    azimuth, radius = index * np.pi * (3 - np.sqrt(5)), 0.8 + (index * (np.sqrt(2) - 1)) % 1
    level = radius * np.sqrt(1 - rise**2)
    position = [level * np.cos(azimuth), level * np.sin(azimuth), np.maximum(radius * rise, lowest)]
    return facing(np.stack(position, -1), np.zeros(3))[:, :3].astype(np.float32)


def shell_poses(target_map: TargetMap, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """(R, 3, 4) lattice-from-camera, and which of them are in range and outside seen obstacles.

    The floor is taken to be at the bottom of the box.
    """
    poses = _shell(_ABOVE_FLOOR - target_map.lattice.half[2])
    distance_m = np.linalg.norm(poses[..., 3], axis=1) * target_map.lattice.unit_m
    cell = np.searchsorted(_OUTER_EDGES, poses[..., 3])
    in_range = (distance_m >= camera.min_depth_m) & (distance_m <= camera.max_depth_m)
    return poses, in_range & (target_map.outer[OTHER][tuple(cell.T)] < 0.5)
