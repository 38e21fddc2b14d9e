"""Readings as small spheres, and the rules by which a later view replaces or clears them.

Every tolerance counts pitches: the distance between a view's neighbouring readings at that depth.
"""

import math

import numpy as np
from numba import njit

from nextview_models.planning.clearance.projection import Projection, lift, pixel_angle, project, reach_m

# A surfel is a float32 row: x, y, z, then these.
RADIUS = 3  # enough to close the gaps to its neighbours on the same surface
PITCH = 4
COARSEST = 5  # the widest pixel, in metres, that could not miss the thing it belongs to
PATIENCE = 6  # how many views must see through it before it goes
MISSES = 7  # how many have, since it was last seen
COLUMNS = 8

_SAME_SPOT = 2.0
_SAME_SURFACE = 6.0  # a step in depth of this much is a surface at 80 degrees
_COARSER = 1.25
# What shows in a single pixel may be a wire, which rays hit only now and then.
_THIN_PATIENCE = 3
_COVER = 0.8  # a radius over the diagonal to the neighbours; 0.5 closes only one view's own gaps


@njit(nogil=True, cache=True, error_model="numpy")
def fuse(
    rows: np.ndarray, held: int, p: Projection, depth_m: np.ndarray, clear_m: np.ndarray, spacing: float
) -> int:
    """Updates the first `held` rows by one view, in place, and gives their new number.

    `rows` has room for one more surfel a pixel. `spacing` is the view's `spacing_px`.
    """
    angle = pixel_angle(p)
    known = np.zeros(depth_m.shape, np.bool_)
    count = 0
    for row in range(held):
        v, u, depth = project(p, rows, row, depth_m)
        misses = rows[row, MISSES]
        if depth > 0 and depth_m[v, u] > 0:
            pitch = depth_m[v, u] * angle * spacing
            margin = _SAME_SPOT * depth * angle
            if abs(depth_m[v, u] - depth) <= margin:
                if pitch <= rows[row, PITCH]:
                    continue
                # It stands in for the coarser reading, unless that is too coarse for it to fill the place.
                known[v, u] |= pitch <= _COARSER * rows[row, PITCH]
                misses = 0
            elif spacing == 1 and depth * angle <= _COARSER * rows[row, COARSEST]:
                misses += reach_m(p, _nearest_around(depth_m, v, u)) > depth + margin
        if misses < rows[row, PATIENCE]:
            for column in range(MISSES):
                rows[count, column] = rows[row, column]
            rows[count, MISSES] = misses
            count += 1
    return count + _read(rows[count:], p, depth_m, clear_m, spacing, known)


@njit(nogil=True, cache=True, error_model="numpy", forceinline=True)
def _nearest_around(depth_m: np.ndarray, v: int, u: int) -> float:
    """The least of nine pixels, so that one without a reading (0) vetoes."""
    nearest = math.inf
    for i in range(max(v - 1, 0), min(v + 2, depth_m.shape[0])):
        for j in range(max(u - 1, 0), min(u + 2, depth_m.shape[1])):
            nearest = min(nearest, depth_m[i, j])
    return nearest


@njit(nogil=True, cache=True, error_model="numpy")
def _read(
    out: np.ndarray,
    p: Projection,
    depth_m: np.ndarray,
    clear_m: np.ndarray,
    spacing: float,
    known: np.ndarray,
) -> int:
    """Writes a surfel for each reading that is not `known`, and counts them."""
    angle, (height, width) = pixel_angle(p), depth_m.shape
    step = _SAME_SURFACE * angle * spacing
    runs = np.minimum(_runs(clear_m, step), _runs(clear_m.T, step).T)
    # A run proves a width one pixel less than its own; in a sparse image, less its closed gaps too.
    doubt_px = 1 if spacing == 1 else 2 * spacing + 1
    count = 0
    for v in range(height):
        for u in range(width):
            depth = depth_m[v, u]
            if known[v, u] or not 0 < depth < math.inf:
                continue
            pitch, widest = depth * angle * spacing, 0
            # A rim, seen at a grazing angle, has short runs of its own: it belongs to what is in front of it.
            for i in range(max(v - 1, 0), min(v + 2, height)):
                for j in range(max(u - 1, 0), min(u + 2, width)):
                    if clear_m[i, j] < depth * (1 + step):
                        widest = max(widest, runs[i, j])
            across = _gap(depth, depth_m[v, max(u - 1, 0)], depth_m[v, min(u + 1, width - 1)], depth * step)
            down = _gap(depth, depth_m[max(v - 1, 0), u], depth_m[min(v + 1, height - 1), u], depth * step)
            lift(p, v, u, depth, out, count)
            out[count, RADIUS] = _COVER * math.sqrt(2 * pitch**2 + across**2 + down**2)
            out[count, PITCH] = pitch
            out[count, COARSEST] = max(widest - doubt_px, 1) * depth * angle
            out[count, PATIENCE] = 1 if widest > doubt_px else _THIN_PATIENCE
            out[count, MISSES] = 0
            count += 1
    return count


@njit(nogil=True, cache=True, error_model="numpy", forceinline=True)
def _gap(depth: float, before: float, after: float, limit: float) -> float:
    """The step in depth between neighbours on a slope. At an edge it is 0, or silhouettes would swell."""
    a, b = abs(before - depth), abs(after - depth)
    return min(a, b) if a < limit and b < limit else 0.0


@njit(nogil=True, cache=True, error_model="numpy")
def _runs(depth_m: np.ndarray, step: float) -> np.ndarray:
    """For each reading, how many pixels of its row lie unbroken on its surface. 0 where there is none."""
    runs = np.zeros(depth_m.shape, np.int32)
    width = depth_m.shape[1]
    for v in range(len(depth_m)):
        first = 0
        for u in range(width):
            depth = depth_m[v, u]
            if not 0 < depth < math.inf:
                first = u + 1
            elif u + 1 == width or not abs(depth_m[v, u + 1] - depth) < step * depth:
                for column in range(first, u + 1):
                    runs[v, column] = u + 1 - first
                first = u + 1
    return runs
