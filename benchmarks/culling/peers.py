"""Other ways to choose keyframes, and the from-scratch solve that judges them all."""

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

JITTER = 1e-6


def variances(kernel: np.ndarray, kept: np.ndarray | list[int]) -> np.ndarray:
    """(n,): what the kept views leave unexplained of each other view; 0 for themselves."""
    jittered = kernel + JITTER * np.eye(len(kernel))
    explained = linalg.solve_triangular(
        np.linalg.cholesky(jittered[kept][:, kept]), jittered[kept], lower=True
    )
    return jittered.diagonal() - np.square(explained).sum(0)


@threadpool_limits.wrap(1)  # its short calls slow down many times over on threads that share a core
def dense_downdates(kernel: np.ndarray, tau: float, fewest: int = 10) -> list[int]:
    """The `unique` cull order the direct way: one in-place BLAS rank-one update of a dense matrix a cull."""
    table = np.asfortranarray(-linalg.inv(kernel + JITTER * np.eye(len(kernel)), assume_a="pos"))
    culled: list[int] = []
    free = list(range(1, len(kernel) - 1))
    while len(kernel) - len(culled) > fewest:
        diagonal = table.diagonal().copy()
        for view in sorted(free, key=diagonal.tolist().__getitem__):
            unique, column = -1 / diagonal[view], table[:, view].copy()
            if unique <= tau and (diagonal + unique * column**2)[culled].max(initial=0) <= tau:
                break
        else:
            break
        linalg.blas.dger(unique, column, column, a=table, overwrite_a=True)
        table[view] = table[:, view] = unique * column
        table[view, view] = unique
        free.remove(view)
        culled.append(view)
    return culled


def every_kth(views: int, count: int) -> np.ndarray:
    return np.linspace(0, views - 1, count).round().astype(int)


def farthest_points(kernel: np.ndarray, count: int) -> np.ndarray:
    kept = [0, len(kernel) - 1]
    while len(kept) < count:
        kept.append(int(kernel[kept].max(0).argmin()))
    return np.sort(kept)


def ninety_percent_rule(seen: sparse.csr_array) -> np.ndarray:
    """ORB-SLAM's rule, oldest first: a keyframe goes if three others see over 90% of its landmarks.

    Tracks hold no keypoint scales, so an observation at any scale counts.
    """
    observers, kept = seen.sum(0), [0]
    for view in range(1, seen.shape[0] - 1):
        landmarks = seen[[view]].indices
        if len(landmarks) and np.mean(observers[landmarks] > 3) > 0.9:
            observers[landmarks] -= 1
        else:
            kept.append(view)
    return np.array([*kept, seen.shape[0] - 1])
