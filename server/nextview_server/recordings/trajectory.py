"""Poses over time, looked up at the times of depth frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_client.conventions import from_quaternion, from_rotation
from nextview_models.errors import InvalidInput
from nextview_server.recordings.tracking import lost_notes, lost_poses

_SAME_TIME_S = 0.02


@dataclass(frozen=True, eq=False)
class Trajectory:
    times_s: np.ndarray  # (T,), rising
    parent_from_child: np.ndarray  # (T, 4, 4)
    lost_s: np.ndarray = field(default_factory=lambda: np.empty(0))  # when tracking was lost, rising

    @classmethod
    def of(cls, times_s: np.ndarray, parent_from_child: np.ndarray) -> "Trajectory":
        """From poses in any order. Those with NaN are left out."""
        known = np.isfinite(times_s) & np.isfinite(parent_from_child).all((1, 2))
        times_s, first = np.unique(times_s[known], return_index=True)
        return cls(times_s, parent_from_child[known][first])

    def tracked(self, may_rest: bool = False) -> "Trajectory":
        """Without the poses that stand for lost tracking: see `lost_poses`."""
        lost = lost_poses(self.parent_from_child, may_rest)
        return Trajectory(self.times_s[~lost], self.parent_from_child[~lost], self.times_s[lost])

    def lost_at(self, times_s: np.ndarray, max_gap_s: float) -> np.ndarray:
        """(N,) bool: the nearest pose was a lost one."""
        to_lost = _time_to_nearest(self.lost_s, times_s)
        return (to_lost < _time_to_nearest(self.times_s, times_s)) & (to_lost <= max(max_gap_s, _SAME_TIME_S))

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


def poses_of_rows(rows: np.ndarray) -> np.ndarray:
    """From (T, 7) positions and xyzw quaternions. A zero quaternion, as a lost SLAM writes, gives NaN."""
    rows = np.where((np.isfinite(rows).all(1) & rows[:, 3:].any(1))[:, None], rows, np.nan)
    return from_quaternion(rows[:, 3:], rows[:, :3], order="xyzw")


def poses_at(
    chain: Sequence[Trajectory | np.ndarray], times_s: np.ndarray, max_gap_s: float
) -> tuple[np.ndarray, list[str]]:
    """The product of moving and fixed links, innermost first, at each time; and notes on where it is NaN."""
    poses, lost = np.tile(np.eye(4), (len(times_s), 1, 1)), np.zeros(len(times_s), bool)
    for link in chain:
        if isinstance(link, Trajectory):
            poses, lost = link.at(times_s, max_gap_s) @ poses, lost | link.lost_at(times_s, max_gap_s)
            if np.isnan(poses).any((1, 2)).all():
                _refuse_clocks(times_s, link.times_s)
        else:
            poses = link @ poses
    unmatched = np.isnan(poses).any((1, 2)) & ~lost
    poses[lost] = np.nan
    notes = [f"{unmatched.sum()} frames have no pose at their time (--max-gap)"] if unmatched.any() else []
    return poses, notes + lost_notes(lost)


def _refuse_clocks(depth_s: np.ndarray, poses_s: np.ndarray) -> None:
    """Raising --max-gap helps only if frames lie between poses."""
    between = len(poses_s) and ((depth_s > poses_s[0]) & (depth_s < poses_s[-1])).any()
    raise InvalidInput(
        f"no depth frame has a pose at its time: depth {_span(depth_s)}, poses {_span(poses_s)}. "
        + ("The poses are farther apart than --max-gap" if between else "Both need one clock, in seconds")
    )


def _time_to_nearest(rising_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    padded = np.r_[-np.inf, rising_s, np.inf]
    after = np.searchsorted(padded, times_s).clip(1, len(padded) - 1)
    return np.minimum(padded[after] - times_s, times_s - padded[after - 1])


def _span(times_s: np.ndarray) -> str:
    return f"from {times_s.min():.3f} to {times_s.max():.3f} s" if len(times_s) else "never"
