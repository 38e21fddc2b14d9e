"""A search of the depth images themselves for readings near a point or a segment.

Each image is cut into 16 x 16 tiles, with a tree of boxes around their readings in the camera's own frame.
So a loop closure, which only moves cameras, leaves every tree as it is.
"""

import math
from typing import NamedTuple

import numpy as np

from nextview_models.planning.clearance import tree
from nextview_models.planning.clearance.projection import (
    Projection,
    inlined,
    kernel,
    lift,
    pixel_index,
    point_in,
    to_camera,
    to_world,
)
from nextview_models.planning.clearance.surfels import evidence_at, is_gone, largest_radius, radius_at

_SIDE_BITS = 4
_SIDE = 1 << _SIDE_BITS
# Each tile has a near leaf and a far one, or the box of a silhouette would hold the free space behind it.
LEAVES = 2 * _SIDE**2


class Images(NamedTuple):
    """V views, oldest first. The arrays of pixels are flat, and indexed by `pixel_index`."""

    views: np.ndarray  # (V,) PROJECTION
    slots: np.ndarray  # (V,) each view's row of `trees`
    trees: np.ndarray
    depths: np.ndarray
    widths: np.ndarray  # see surfels.thing_widths
    gone: np.ndarray  # the readings that a search has already found to be replaced or cleared


@kernel
def tile_tree(view: Projection, depths: np.ndarray) -> np.ndarray:
    boxes = tree.empty_tree(LEAVES)
    for near_leaf in range(LEAVES, 2 * LEAVES, 2):
        rows, columns = _tile(view, near_leaf)
        middle = _middle_depth(view, depths, rows, columns)
        for v in rows:
            for u in columns:
                depth = depths[pixel_index(view, v, u)]
                if 0 < depth < math.inf:
                    leaf = near_leaf + (depth > middle)
                    tree.enclose(boxes, leaf, lift(view, v, u, depth), radius_at(view, depths, v, u))
    tree.enclose_leaves(boxes)
    return boxes


@kernel
def near_readings(
    images: Images, starts: np.ndarray, ends: np.ndarray, clearance_m: float, moving: bool
) -> np.ndarray:
    """(N,) bool: whether each segment comes that near to a reading that no later view has removed.

    If `moving`, only the readings count that it draws nearer to.
    """
    touched = np.zeros(len(ends), np.bool_)
    # Newest first, as those are the likeliest to be standing, and one is enough.
    for index in range(len(images.views) - 1, -1, -1):
        view, boxes = images.views[index], images.trees[images.slots[index]]
        for row in range(len(ends)):
            if touched[row]:
                continue
            start, end = to_camera(view, point_in(starts, row)), to_camera(view, point_in(ends, row))
            segment = tree.segment_between(start, end)
            leaf = tree.leaf_near(boxes, tree.ROOT, segment, clearance_m)
            while leaf and not _near_tile(images, index, leaf, segment, clearance_m, moving):
                leaf = tree.leaf_near(boxes, tree.node_after(leaf), segment, clearance_m)
            touched[row] = leaf > 0
    return touched


@inlined
def _near_tile(
    images: Images, index: int, leaf: int, segment: tree.Segment, clearance_m: float, moving: bool
) -> bool:
    """A reading stands for a patch of radius r, which is within c of what is within sqrt(c^2 + r^2) of it."""
    view, depths = images.views[index], images.depths
    rows, columns = _tile(view, leaf)
    for v in rows:
        for u in columns:
            pixel = pixel_index(view, v, u)
            depth = depths[pixel]
            if images.gone[pixel] or not 0 < depth < math.inf:
                continue
            point = lift(view, v, u, depth)
            gap2, nears = tree.approach(segment, point)
            excess2 = gap2 - clearance_m**2
            if (moving and not nears) or excess2 > largest_radius(view, depth) ** 2:
                continue
            if excess2 <= radius_at(view, depths, v, u) ** 2:
                evidence = evidence_at(view, depth, images.widths[pixel])
                if not is_gone(to_world(view, point), evidence, images.views, index + 1, depths):
                    return True
                images.gone[pixel] = True
    return False


@inlined
def _middle_depth(view: Projection, depths: np.ndarray, rows: range, columns: range) -> float:
    nearest, farthest = math.inf, 0.0
    for v in rows:
        for u in columns:
            depth = depths[pixel_index(view, v, u)]
            if 0 < depth < math.inf:
                nearest, farthest = min(nearest, depth), max(farthest, depth)
    return (nearest + farthest) / 2


@inlined
def _tile(view: Projection, leaf: int) -> tuple[range, range]:
    """A leaf's rows and columns of pixels. A tile's bits alternate between the two, as in a quadtree."""
    tile, down, across = leaf >> 1, 0, 0
    for bit in range(_SIDE_BITS):
        across |= (tile >> 2 * bit & 1) << bit
        down |= (tile >> 2 * bit + 1 & 1) << bit
    return (
        range(down * view.height // _SIDE, (down + 1) * view.height // _SIDE),
        range(across * view.width // _SIDE, (across + 1) * view.width // _SIDE),
    )
