"""A mesh through oriented points: a signed distance to their tangent planes, then marching cubes.

Lengths are in voxels.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from skimage.measure import marching_cubes

_NEIGHBOURS = 6
_BAND = 2  # the distance is worked out on the nodes this near to a point
# The two faces of a thin sheet would pass between the nodes. So the surface is meshed this far outside the
# points, and moved back afterwards.
_SWELL = 0.55
_OPPOSED_COSINE = -0.5
_FARTHEST_VERTEX = 1.3  # from the points. Beyond that, the mesh stays open


def mesh_through(points: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices (V, 3), faces (F, 3) that wind anticlockwise from outside, and unit normals (V, 3)."""
    corner = np.floor(points.min(0)) - _BAND - 1
    points, tree = points - corner, cKDTree(points - corner)
    occupied = np.zeros(np.ceil(points.max(0)).astype(int) + _BAND + 2, bool)
    occupied[tuple(np.rint(points).astype(int).T)] = True
    band = ndimage.maximum_filter(occupied, 2 * _BAND + 1)
    field = np.full(band.shape, _BAND, np.float32)
    field[band] = _signed_distances(np.argwhere(band), tree, normals)[0]
    if field.min() >= _SWELL:
        return no_mesh()
    vertices, faces, _, _ = marching_cubes(field, _SWELL, allow_degenerate=False)

    distances, vertex_normals = _signed_distances(vertices, tree, normals)
    vertices = vertices - _SWELL * vertex_normals
    # At the band's inner rim there is a false surface, which is far from the level that was asked for.
    true = (np.abs(distances - _SWELL) < 1) & _is_supported(vertices, tree)
    used, faces = np.unique(faces[true[faces].all(1)], return_inverse=True)
    return vertices[used] + corner, faces.reshape(-1, 3), vertex_normals[used]


def no_mesh() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.zeros((0, 3)), np.zeros((0, 3), np.int64), np.zeros((0, 3))


def _is_supported(vertices: np.ndarray, tree: cKDTree) -> np.ndarray:
    """Near a point, or amid several: a distant view leaves gaps between its readings."""
    gaps, near = _nearest(vertices, tree, 2 * _NEIGHBOURS)
    off_middle = np.linalg.norm(tree.data[near].mean(1) - vertices, axis=1)
    return np.minimum(gaps[:, 0], off_middle) < _FARTHEST_VERTEX


def _nearest(places: np.ndarray, tree: cKDTree, count: int) -> tuple[np.ndarray, np.ndarray]:
    return tree.query(places, list(range(1, min(count, tree.n) + 1)))


def _signed_distances(
    places: np.ndarray, tree: cKDTree, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each place's height over the tangent planes of the nearest points, and their normal.

    Near a thin sheet those points face two ways. Each side is averaged alone, and the greater height holds.
    """
    gaps, near = _nearest(places, tree, _NEIGHBOURS)
    facing = normals[near].astype(np.float32)
    heights = np.einsum("nkj,nkj->nk", (places[:, None] - tree.data[near]).astype(np.float32), facing)
    weights = np.exp(gaps[:, :1] ** 2 - gaps**2) + 1e-12
    as_nearest = np.einsum("nkj,nj->nk", facing, facing[:, 0]) > _OPPOSED_COSINE

    front, back = weights * as_nearest, weights * ~as_nearest
    front_height = (front * heights).sum(1) / front.sum(1)
    back_height = (back * heights).sum(1) / (back.sum(1) + 1e-30)
    from_back = back.any(1) & (back_height > front_height)
    normal = np.einsum("nk,nkj->nj", np.where(from_back[:, None], back, front), facing)
    normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-30
    return np.where(from_back, back_height, front_height), normal
