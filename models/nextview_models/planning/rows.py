"""Which rows of a table can be answered, and why the others cannot."""

import numpy as np

from nextview_models.mapping.kernels import kernel
from nextview_models.planning.cache import SceneCache
from nextview_models.planning.clearance import ObstacleMap, check_obstacles
from nextview_models.planning.query import Query, Reason

RIGID_TOLERANCE = 0.01  # a rotation printed to three decimals passes


def mask_rows(query: Query, cache: SceneCache) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's Reason as uint8, and, if obstacles were checked, which rows touch unknown space."""
    poses, current = query.world_from_candidates, query.world_from_current[:3, 3]
    reason = pose_faults(np.array(poses, np.float64, order="C"))
    if query.mask is not None:
        reason[~query.mask] = Reason.MASKED
    if np.isfinite(query.max_step_m):
        rows = np.flatnonzero(reason == Reason.VALID)
        moves = poses[rows, :3, 3] - current
        reason[rows[np.hypot(np.hypot(*moves.T[:2]), moves[:, 2]) > query.max_step_m * (1 + 1e-6)]] = (
            Reason.BEYOND_STEP
        )
    if query.clearance_m is None and not query.check_paths and not query.avoid_unseen:
        return reason, None
    rows, unchecked = np.flatnonzero(reason == Reason.VALID), np.zeros(len(poses), bool)
    obstacles = cache.take(query.scene, "obstacles") or ObstacleMap()
    # With neither check asked for, only the position itself has to be in seen space.
    clearance_m = 0.0 if query.clearance_m is None and not query.check_paths else query.clearance_m
    found = check_obstacles(
        query.records, poses[rows, :3, 3], current, clearance_m, query.check_paths, obstacles, query.remnants
    )
    cache.put(query.scene, "obstacles", obstacles)
    reason[rows[found.path_blocked]] = Reason.PATH_BLOCKED
    reason[rows[found.too_close]] = Reason.WITHIN_CLEARANCE
    unchecked[rows] = found.unchecked
    if query.avoid_unseen:
        reason[unchecked] = Reason.UNSEEN
    return reason, unchecked


@kernel
def pose_faults(poses: np.ndarray) -> np.ndarray:
    """For (N, 4, 4) matrices: NOT_FINITE, NOT_RIGID (scaled, sheared, mirrored or transposed), or VALID."""
    reason = np.zeros(len(poses), np.uint8)
    for n in range(len(poses)):
        finite, error, volume = True, 0.0, 0.0
        for i in range(4):
            error = max(error, abs(poses[n, 3, i] - (i == 3)))
            for j in range(4):
                finite &= np.isfinite(poses[n, i, j])
        for i in range(3):
            a, b = (i + 1) % 3, (i + 2) % 3
            volume += poses[n, 0, i] * (poses[n, 1, a] * poses[n, 2, b] - poses[n, 1, b] * poses[n, 2, a])
            for j in range(3):
                dot = (
                    poses[n, 0, i] * poses[n, 0, j]
                    + poses[n, 1, i] * poses[n, 1, j]
                    + poses[n, 2, i] * poses[n, 2, j]
                )
                error = max(error, abs(dot - (i == j)))
        if not finite:
            reason[n] = Reason.NOT_FINITE.value
        elif not (error <= RIGID_TOLERANCE and volume > 0):
            reason[n] = Reason.NOT_RIGID.value
    return reason
