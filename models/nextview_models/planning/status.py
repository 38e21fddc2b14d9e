"""How far a scan has got, and whether to go on."""

import enum
from dataclasses import dataclass

import numpy as np

from nextview_models.network.coverage import attainable, within_reach

WORTHWHILE_GAIN = 0.006  # of coverage. Much lower, and the best of many estimates seldom falls under it
LITTLE_OUT_OF_REACH = 0.1
# A scan stops at the first estimate that meets the goal, which is more often too high than too low. So
# estimates near the end are lowered a little: from the first of these values to the second.
_ESTIMATED, _REPORTED = (0, 0.8, 0.965, 1), (0, 0.8, 0.95, 1)


class Status(enum.IntEnum):
    SCANNING = 0
    COMPLETE = 1
    EMPTY = 2
    UNREADABLE = 3
    EXHAUSTED = 4


@dataclass(frozen=True)
class Progress:
    coverage: float  # of the surface that was seen, or that a pose on offer could see
    out_of_reach: float  # of the outer surface
    unreadable: float  # of the outer surface
    status: Status


def estimate_coverage(
    shares: np.ndarray, peak: np.ndarray, spread: np.ndarray, chance: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """Coverage, the share that is out of reach, and each row's gain in coverage.

    `shares` is the covered, unreadable and open surface. Each of the open surface's anchors has the `peak`
    chance of any pose to cover it, and its `spread`. `chance` (n,) is each row's mean over those anchors.
    """
    covered, unreadable, still_open = shares.astype(np.float64)
    reachable = still_open * within_reach(peak, spread).mean()
    whole = attainable(covered, unreadable, reachable)
    coverage = np.interp(covered / whole, _ESTIMATED, _REPORTED)
    return float(coverage), float(still_open - reachable), np.minimum(chance * (still_open / whole), 1)


def status_of(
    coverage: float, out_of_reach: float, shares: np.ndarray, best_gain: float, goal: float, in_doubt: bool
) -> Status:
    """For a box that is not empty. While the map is `in_doubt`, the goal does not count as met."""
    _, unreadable, still_open = shares
    goal_met = coverage >= goal and not in_doubt
    if goal_met and out_of_reach <= LITTLE_OUT_OF_REACH:
        return Status.COMPLETE
    if best_gain < WORTHWHILE_GAIN and unreadable > still_open:
        return Status.UNREADABLE
    return Status.EXHAUSTED if goal_met or best_gain < WORTHWHILE_GAIN else Status.SCANNING
