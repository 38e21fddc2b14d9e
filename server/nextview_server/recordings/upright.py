"""Which way is up in a recording's world."""

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_models.errors import InvalidInput

_LEAST_TURN = 0.015  # the variance of a heading that sweeps about 25 degrees


def estimate_up(world_from_cameras: np.ndarray) -> np.ndarray:
    """People pitch a camera freely but keep its x axis level, so up is at right angles to all of those."""
    right, down = world_from_cameras[:, :3, 0], world_from_cameras[:, :3, 1]
    spread, directions = np.linalg.eigh(right.T @ right / len(right))
    if spread[1] < max(_LEAST_TURN, 3 * spread[0]):
        raise InvalidInput(
            "the recording does not say which way is up, and its cameras turn too little, or roll too much, "
            "to show it. Give --up"
        )
    return directions[:, 0] * (1 if directions[:, 0] @ down.sum(0) < 0 else -1)


def world_from_level(up: np.ndarray) -> np.ndarray:
    """The least rotation that takes +Z to `up`."""
    return Rotation.align_vectors([up], [[0, 0, 1]])[0].as_matrix()
