"""A live step's short cut: the history's variances are carried over from the last cull.

A whole sweep costs 2 A^2 H for the history. Between two culls only a few views N are new, and they lower
each v_h by W_hN M_NN^-1 W_Nh. Beyond that, a cull reads W only for the few views that are within budget.
"""

import numpy as np

from nextview_models.culling.cancellation import IsCancelled, blocks
from nextview_models.culling.sweep import JITTER, Swept, sweep

_MOST_NEW = 16


def can_resume(before: np.ndarray, alive: int) -> bool:
    unknown = np.isnan(before)
    return len(before) > alive > 0 and not unknown[alive:].any() and unknown.sum() <= _MOST_NEW


def resume(rows: np.ndarray, before: np.ndarray, tau: float, cancelled: IsCancelled) -> Swept:
    """As `sweep`, but an alive view that is more than `tau` unique gets no usable row of W.

    `before` (n,) is the diagonal that the last cull left, and NaN for the alive views added since.
    """
    alive = len(rows)
    among_alive = sweep(rows[:, :alive].copy(), cancelled)
    inverse, new = among_alive.inverse(), np.isnan(before[:alive])
    wanted = np.flatnonzero(new | (-1 / among_alive.diagonal <= tau))
    for block in blocks(rows.shape[1] - alive, 1024, cancelled):
        history = rows[:, alive:][:, block]
        history[wanted] = inverse[wanted] @ history
    weights = rows[new, alive:]
    explained = np.einsum("nh,nh->h", weights, np.linalg.solve(inverse[new][:, new], weights))
    rows[:, :alive] = among_alive.rows
    # A variance must stay positive, as its sign is what marks the history.
    return Swept(rows, np.r_[among_alive.diagonal, np.maximum(before[alive:] - explained, JITTER)])
