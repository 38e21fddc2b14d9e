"""What views cover together, as plain sets.

The network gives each view's chance to cover each anchor. Views from nearly one direction succeed or fail
together, so taking the chances as independent would count their overlap twice. They are joined by a Gaussian
copula instead: in each of a fixed set of draws, the view from unit direction d covers the anchor if

    sqrt(s) g + sqrt(1 - s) w . d  <  Phi^-1(chance),      g ~ N(0, 1), w ~ N(0, I)

Each view keeps its own chance, and two views at an angle a have the correlation s + (1 - s) cos a.
"""

import functools

import numpy as np
from scipy.special import ndtri

from nextview_models.planning.forecast import Forecast

_DRAWS = 16  # for each anchor
_SHARED = 0.5  # s: at this, opposite views are independent
_LEAST_CHANCE = 1e-3


def covered_sets(forecast: Forecast, world_from_cameras: np.ndarray) -> np.ndarray:
    """(N, W) uint64: a bit for each draw of each anchor, set if the row covers it."""
    anchors, words = forecast.anchors, len(forecast.anchors) * _DRAWS // 64
    rows = np.flatnonzero(forecast.chance.max(1) > _LEAST_CHANCE)
    toward = forecast.lattice.poses(world_from_cameras[rows])[:, :, 3] - anchors[:, None]
    toward /= np.linalg.norm(toward, axis=2, keepdims=True) + 1e-9
    shared, by_direction = _draws(len(anchors))
    covers = toward @ by_direction + shared < ndtri(forecast.chance[rows].T)[..., None]  # (K, n, draws)
    sets = np.zeros((len(world_from_cameras), words), np.uint64)
    sets[rows] = np.packbits(covers.transpose(1, 0, 2).reshape(len(rows), 64 * words), 1).view(np.uint64)
    return sets


@functools.cache
def _draws(anchors: int) -> tuple[np.ndarray, np.ndarray]:
    """sqrt(s) g as (K, 1, draws), and sqrt(1 - s) w as (K, 3, draws), from a Latin hypercube."""
    rng, shape = np.random.default_rng(0), (anchors, 4, _DRAWS)
    strata = rng.permuted(np.broadcast_to(np.arange(_DRAWS), shape), axis=2)
    normal = ndtri((strata + rng.random(shape)) / _DRAWS).astype(np.float32)
    return _SHARED**0.5 * normal[:, :1], (1 - _SHARED) ** 0.5 * normal[:, 1:]
