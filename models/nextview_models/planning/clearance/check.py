"""The masks for clearance and for straight moves."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.records import Record
from nextview_models.planning.clearance.obstacle_map import ObstacleMap
from nextview_models.planning.clearance.remnants import Remnant

_FARTHEST_M = 1e30  # past this, squared distances overflow
_STEPS = np.arange(1, 64)[:, None]
_ALONG_PATH = [_STEPS[:1] / 64, _STEPS[7::8] / 64, _STEPS[1:] / 64]
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3))) / np.sqrt(3)
_AROUND = np.vstack([np.eye(3), -np.eye(3), _CORNERS])


@dataclass(frozen=True, eq=False)
class ObstacleCheck:
    """All (N,) bool."""

    too_close: np.ndarray  # a seen obstacle is within the clearance of the position
    path_blocked: np.ndarray  # the straight move there meets one, or passes within the clearance of one
    unchecked: np.ndarray  # neither, but the position, its clearance or the move's line is not all seen free


def check_obstacles(
    records: Sequence[Record],
    position_m: np.ndarray,
    current_m: np.ndarray,
    clearance_m: float | None,
    check_paths: bool,
    cache: ObstacleMap | None = None,
    remnants: Sequence[Remnant] = (),
) -> ObstacleCheck:
    """Checks (N, 3) world positions, each on its own, against `records` (oldest first) and `remnants`.

    Only what a move draws nearer to can block it, so a camera that is already too near a wall may back away.
    Rows that are not finite are unchecked. Keep one `ObstacleMap()` for each scene and pass it as `cache`:
    each record is then read once, where without it every call reads them all.
    """
    too_close, blocked = np.zeros((2, len(position_m)), bool)
    if clearance_m is None and not check_paths:
        return ObstacleCheck(too_close, blocked, np.ones(len(position_m), bool))
    obstacles = ObstacleMap() if cache is None else cache
    obstacles.update(records, remnants)
    ends, start = np.asarray(position_m, np.float64), np.asarray(current_m, np.float64)
    rows, trusted_from = np.flatnonzero((np.abs(ends) < _FARTHEST_M).all(1)), np.zeros(len(ends), np.int64)
    if clearance_m is not None:
        too_close[rows], trusted_from[rows] = obstacles.near(ends[rows], ends[rows], clearance_m, False)
    if check_paths:
        starts = np.tile(start, (len(rows), 1))
        blocked[rows], trusted_from[rows] = obstacles.near(starts, ends[rows], clearance_m or 0.0, True)
    masked = too_close | blocked

    # An unknown probe costs a look at every view, so a few go first, and most unknown rows fall to them.
    rows = rows[~masked[rows]]
    rows = rows[obstacles.seen_free(ends[rows, None], trusted_from[rows])]
    for shares in _ALONG_PATH if check_paths else ():
        rows = rows[obstacles.seen_free(start + (ends[rows, None] - start) * shares, trusted_from[rows])]
    if clearance_m:
        # Along the first sensor's axes, so that the world's own do not matter.
        around = _AROUND @ records[0].world_from_sensor[:3, :3].T if records else _AROUND
        rows = rows[obstacles.seen_free(ends[rows, None] + clearance_m * around, trusted_from[rows])]
    unchecked = ~masked
    unchecked[rows] = False
    return ObstacleCheck(too_close, blocked, unchecked)
