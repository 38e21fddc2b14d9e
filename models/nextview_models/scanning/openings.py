"""Views from space that is known to be free, which look at the unseen space where the good poses are."""

from collections.abc import Sequence

import numpy as np

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.lattice import Lattice
from nextview_models.network.table import frustum_of
from nextview_models.planning.query import Query
from nextview_models.scanning.sampling import world_poses
from nextview_models.scanning.survey import spread_over

_MOST_WANTED, _TRIES = 128, 256
_LOOKS_REMEMBERED = 128


def opening_views(
    query: Query, lattice: Lattice, safe_m: np.ndarray, wanted_m: np.ndarray, worth: np.ndarray
) -> np.ndarray:
    """(n, 4, 4) poses at `safe_m` positions, by how much `worth` of the `wanted_m` ones they take in."""
    best = np.argsort(-worth, kind="stable")[:_MOST_WANTED]
    wanted, worth = lattice.points(wanted_m[best]), worth[best].copy()
    margin = (query.clearance_m or 0) / lattice.unit_m
    # A position that was in full view and is still unseen is hidden, or has only sky behind it.
    for record in spread_over(query.records, _LOOKS_REMEMBERED):
        if record.camera:
            worth[_takes_in([record.world_from_sensor], record.camera, lattice, wanted, margin)[0]] = 0
    if not worth.any():
        return np.zeros((0, 4, 4))
    tries = np.arange(_TRIES)
    eyes, aims = lattice.points(safe_m)[tries % len(safe_m)], np.resize(wanted[worth > 0], (_TRIES, 3))
    pairs = np.unique(np.c_[eyes, aims][(eyes != aims).any(1)], axis=0)
    poses = world_poses(lattice, pairs[:, :3], pairs[:, 3:])
    opened = _takes_in(poses, query.camera, lattice, wanted, margin) @ worth
    return poses[np.argsort(-opened, kind="stable")[: np.count_nonzero(opened)]]


def _takes_in(
    poses: Sequence[np.ndarray] | np.ndarray,
    camera: Camera,
    lattice: Lattice,
    points: np.ndarray,
    margin: float,
) -> np.ndarray:
    """(N, P) bool: the point lies in the pose's frustum, by that margin."""
    local, planes = lattice.poses(np.asarray(poses)), frustum_of(camera, lattice.unit_m)
    inside = (points - local[:, None, :, 3]) @ local[:, :, :3] @ planes[:, :3].T + planes[:, 3]
    return (inside > margin).all(2)
