"""Points pooled in cubes, and grouped by what touches what."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

_BITS = 19  # of a cube's key, for each axis
_DIAGONAL_NEIGHBOUR = 1.8  # cubes: a little over the root of 3


def cube_keys(points: np.ndarray, side: float) -> np.ndarray:
    """(n,) int64: equal for those of (n, 3) points that share a cube. The top six bits are spare."""
    index = (np.floor(points / side) + (1 << _BITS - 1)).clip(0, (1 << _BITS) - 1).astype(np.int64)
    return index[:, 0] << 2 * _BITS | index[:, 1] << _BITS | index[:, 2]


def one_a_cube(points: np.ndarray, side: float) -> np.ndarray:
    """The row of the first point in each cube. What was seen often then weighs no more than the rest."""
    return np.unique(cube_keys(points, side), return_index=True)[1]


def clusters_of(points: np.ndarray, side: float) -> np.ndarray:
    """(n,): each point's connected component, where cubes that share a face, edge or corner are joined."""
    _, first, cube = np.unique(cube_keys(points, side), return_index=True, return_inverse=True)
    pairs = cKDTree(np.floor(points[first] / side)).query_pairs(_DIAGONAL_NEIGHBOUR, output_type="ndarray")
    graph = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(first), len(first)))
    return sparse.csgraph.connected_components(graph, directed=False)[1][cube]
