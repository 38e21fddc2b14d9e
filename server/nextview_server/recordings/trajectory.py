"""Poses over time, looked up at the times of depth frames."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_client.conventions import from_quaternion, from_rotation
from nextview_models.errors import InvalidInput

_SAME_TIME_S = 0.02


@dataclass(frozen=True, eq=False)
class Trajectory:
    times_s: np.ndarray  # (T,), rising
    parent_from_child: np.ndarray  # (T, 4, 4)

    @classmethod
    def of(cls, rows: np.ndarray) -> "Trajectory":
        """From (T, 8) rows of time, position and xyzw quaternion, in any order.

        Rows with NaN or a zero quaternion, as a SLAM writes while it is lost, are left out.
        """
        rows = rows[np.isfinite(rows).all(1) & rows[:, 4:].any(1)]
        times, first = np.unique(rows[:, 0], return_index=True)
        return cls(times, from_quaternion(rows[first, 4:], rows[first, 1:4], order="xyzw"))

    def at(self, times_s: np.ndarray, max_gap_s: float) -> np.ndarray:
        """Interpolated between poses up to `max_gap_s` apart, else one within 20 ms, else NaN."""
        if not len(self.times_s):
            return np.full((len(times_s), 4, 4), np.nan)
        after = np.searchsorted(self.times_s, times_s)
        before, after = np.maximum(after - 1, 0), np.minimum(after, len(self.times_s) - 1)
        since, until = times_s - self.times_s[before], self.times_s[after] - times_s
        between = (before < after) & (since + until <= max_gap_s)
        share = np.divide(since, since + until, out=(until < since).astype(float), where=between)[:, None]

        a, b = self.parent_from_child[before], self.parent_from_child[after]
        start = Rotation.from_matrix(a[:, :3, :3])
        turn = (start.inv() * Rotation.from_matrix(b[:, :3, :3])).as_rotvec()
        rotation = (start * Rotation.from_rotvec(share * turn)).as_matrix()
        poses = from_rotation(rotation, a[:, :3, 3] + share * (b - a)[:, :3, 3])
        poses[~between & (np.minimum(np.abs(since), np.abs(until)) > _SAME_TIME_S)] = np.nan
        return poses


def matched(
    poses: np.ndarray, depth_times_s: np.ndarray, pose_times_s: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Which frames got a pose, and a note on the others. With none, says how the two clocks lie."""
    found = np.isfinite(poses).all((1, 2))
    if not found.any():
        raise InvalidInput(
            "no depth frame has a pose at its time: "
            f"depth {_span(depth_times_s)}, poses {_span(pose_times_s)}. "
            "Both need one clock, in seconds. If the poses are merely far apart, raise --max-gap"
        )
    return found, [] if found.all() else [f"{(~found).sum()} frames have no pose at their time (--max-gap)"]


def _span(times_s: np.ndarray) -> str:
    return f"from {times_s.min():.3f} to {times_s.max():.3f} s" if len(times_s) else "never"
