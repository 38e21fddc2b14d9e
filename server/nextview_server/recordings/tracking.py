"""Poses that only say that tracking was lost: many trackers then write the identity."""

import numpy as np
from scipy import ndimage

from nextview_server.recordings.pose_convention import AXES

_JUMP_STEPS = 3  # a jump is this many times a long step of the trajectory
_SMALLEST_JUMP = 0.2  # metres, or about as many radians
_ROUNDING = 1e-6


def lost_poses(poses: np.ndarray, may_rest: bool = False) -> np.ndarray:
    """(T,) bool for (T, 4, 4) poses in order of time, as their file holds them.

    A SLAM's world starts at its first camera, so identities at the start are real unless the next pose jumps.
    Later ones are lost, but if the link `may_rest` at the identity, as a joint does, they too need a jump.
    """
    # Some apps turn each pose from OpenGL's axes as they write it.
    identity = np.any(
        [np.abs(poses - AXES[axes]).max((1, 2)) < _ROUNDING for axes in ("opencv", "opengl")], 0
    )
    if identity.all() or not identity.any():
        return np.zeros(len(poses), bool)
    steps = np.abs(np.diff(poses, axis=0)).max((1, 2))
    tracked = steps[~identity[1:] & ~identity[:-1] & np.isfinite(steps)]
    jumps = steps > (max(_JUMP_STEPS * np.quantile(tracked, 0.9), _SMALLEST_JUMP) if len(tracked) else np.inf)
    beside_jump = np.r_[jumps, False] | np.r_[False, jumps]
    runs, _ = ndimage.label(identity)
    later = (runs != runs[0]) & (not may_rest)
    return identity & (later | np.isin(runs, runs[beside_jump]))


def lost_notes(lost: np.ndarray) -> list[str]:
    note = f"{lost.sum()} frames are left out: their pose is the identity, as when tracking is lost"
    return [note] if lost.any() else []


def tracked_poses(poses: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """For a pose a frame: NaN in place of those that are lost or not finite, and notes that count them."""
    missing = ~np.isfinite(poses).all((1, 2))
    lost = np.zeros(len(poses), bool)
    lost[~missing] = lost_poses(poses[~missing])
    notes = [f"{missing.sum()} frames have no pose"] if missing.any() else []
    return np.where((missing | lost)[:, None, None], np.nan, poses), notes + lost_notes(lost)
