"""The horizontal direction that fixes the yaw of the target/current frame."""

import math

import numpy as np

# Sines of the camera's angle from the target's vertical: about 6 and 17 degrees.
_OWN_AXES_BELOW = 0.1
_POSITION_ABOVE = 0.3
_CANCELLED = 1e-6


def horizontal_bearing(
    offset: np.ndarray, world_from_camera_rotation: np.ndarray, up: np.ndarray
) -> np.ndarray:
    """The (3,) unit bearing from the target to the camera, at right angles to the unit vector `up`.

    `offset` is the camera's centre less the target's. Near the vertical, where jitter would spin that
    bearing, and at the target's centre, it blends into one that the camera's own axes give.
    """
    offset = np.asarray(offset, np.float64)
    level = offset - (offset @ up) * up
    reach = math.hypot(*level)
    sine = reach / math.hypot(*offset) if reach else 0.0
    if sine >= _POSITION_ABOVE:
        return level / reach
    own = _behind_camera(np.asarray(world_from_camera_rotation, np.float64), up)
    if sine <= _OWN_AXES_BELOW:
        return own
    share = (sine - _OWN_AXES_BELOW) / (_POSITION_ABOVE - _OWN_AXES_BELOW)
    return _unit(share * level / reach + (1 - share) * own, own)


def _behind_camera(world_from_camera: np.ndarray, up: np.ndarray) -> np.ndarray:
    """For a camera with no roll that faces the target, this is its true bearing at every pitch.

    No such rule is continuous everywhere. This one breaks only for a level camera that is upside down.
    """
    right, _, forward = world_from_camera.T
    backward = (forward @ up) * up - forward
    return _unit(np.cross(right, up) + backward, backward)


def _unit(vector: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    # The threshold is wide of float32 rounding, which poses often carry.
    chosen = vector if math.hypot(*vector) > _CANCELLED else fallback
    return chosen / math.hypot(*chosen)
