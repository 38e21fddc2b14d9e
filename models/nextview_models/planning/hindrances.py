"""Why a row is worth nothing."""

import enum

import numpy as np

from nextview_models.network.table import SIDE_PLANES
from nextview_models.planning.status import WORTHWHILE_GAIN

_WORTHWHILE_RRI = 0.02
_LITTLE = 0.2  # a hindrance is named if it leaves less than this share of what is missing
_ROWS_AT_ONCE = 1024


class Hindrance(enum.IntEnum):
    NONE = 0  # the row is worth something, or is masked
    OUT_OF_FRAME = 1
    OUT_OF_RANGE = 2
    BLOCKED = 3
    ALREADY_TRIED = 4


def hindrances_of(
    poses: np.ndarray,
    frustum: np.ndarray,
    missing: np.ndarray,
    unblocked: np.ndarray,
    rri: np.ndarray,
    coverage_gain: np.ndarray,
) -> np.ndarray:
    """(n,) uint8: the first that applies. `poses` (n, 3, 4) and `missing` (K, 3) are in the lattice's frame.

    A view that frames the target, in range and in the clear, and still gains nothing, shows what was tried.
    """
    hindrance = np.zeros(len(poses), np.uint8)
    worthless = np.flatnonzero((rri < _WORTHWHILE_RRI) & (coverage_gain < WORTHWHILE_GAIN))
    for rows in np.split(worthless, range(_ROWS_AT_ONCE, len(worthless), _ROWS_AT_ONCE)):
        local = (missing - poses[rows, None, :, 3]) @ poses[rows, :, :3]
        inside = local @ frustum[:, :3].T + frustum[:, 3] > 0
        in_frame, in_both = inside[..., :SIDE_PLANES].all(2).mean(1), inside.all(2).mean(1)
        causes = [in_frame < _LITTLE, in_both < _LITTLE * in_frame, unblocked[rows] < _LITTLE]
        names = [Hindrance.OUT_OF_FRAME, Hindrance.OUT_OF_RANGE, Hindrance.BLOCKED]
        hindrance[rows] = np.select(causes, names, Hindrance.ALREADY_TRIED)
    return hindrance
