"""Readings as small spheres, and the rules by which a later view replaces or clears them.

Every tolerance counts pitches: the distance between a view's neighbouring readings at that depth.
`depths` and `widths` are flat arrays of pixels, in which a view's own start at its `first_pixel`.
"""

import math
from typing import NamedTuple

import numpy as np

from nextview_models.planning.clearance.projection import (
    Point,
    Projection,
    inlined,
    kernel,
    pixel_index,
    project,
    to_camera,
)

# In a table, a surfel is a row: x, y, z, then these. The last three are the fields of Evidence.
RADIUS = 3  # enough to close the gaps to its neighbours on the same surface
PITCH = 4
COARSEST = 5
PATIENCE = 6
COLUMNS = 7

_SAME_SPOT = 2.0
SAME_SURFACE = 6.0  # a step in depth of this much is a surface at 80 degrees
_COARSER = 1.25
# What shows in a single pixel may be a wire, which rays hit only now and then.
_THIN_PATIENCE = 3.0
_COVER = 0.8  # a radius over the diagonal to the neighbours; 0.5 closes only one view's own gaps
_WIDEST_PX = 255  # so that a width fits a byte


class Evidence(NamedTuple):
    """What it takes to be rid of a surfel."""

    pitch_m: float  # a later reading of the same spot replaces it, if at least this fine
    coarsest_m: float  # the widest pixel that could not miss the thing it belongs to
    patience: float  # how many views must see through it, with none seeing it in between


@inlined
def evidence_at(view: Projection, depth: float, width_px: int) -> Evidence:
    """Of a reading on a thing that is `width_px` wide in the image."""
    # A run proves a width one pixel less than its own; in a sparse image, less its closed gaps too.
    doubt_px = 1 if view.spacing_px == 1 else 2 * view.spacing_px + 1
    pixel_m = depth * view.pixel_angle
    patience = 1.0 if width_px > doubt_px else _THIN_PATIENCE
    return Evidence(pixel_m * view.spacing_px, max(width_px - doubt_px, 1) * pixel_m, patience)


@inlined
def evidence_in(surfels: np.ndarray, row: int) -> Evidence:
    return Evidence(surfels[row, PITCH], surfels[row, COARSEST], surfels[row, PATIENCE])


@inlined
def radius_at(view: Projection, depths: np.ndarray, v: int, u: int) -> float:
    depth = depths[pixel_index(view, v, u)]
    pitch = depth * view.pixel_angle * view.spacing_px
    left, right = pixel_index(view, v, max(u - 1, 0)), pixel_index(view, v, min(u + 1, view.width - 1))
    above, below = pixel_index(view, max(v - 1, 0), u), pixel_index(view, min(v + 1, view.height - 1), u)
    across = _gap(depth, depths[left], depths[right], SAME_SURFACE * pitch)
    down = _gap(depth, depths[above], depths[below], SAME_SURFACE * pitch)
    return _COVER * math.sqrt(2 * pitch**2 + across**2 + down**2)


@inlined
def largest_radius(view: Projection, depth: float) -> float:
    """A bound on `radius_at` that needs no neighbours."""
    return _COVER * math.sqrt(2 + 2 * SAME_SURFACE**2) * depth * view.pixel_angle * view.spacing_px


@inlined
def is_gone(point: Point, evidence: Evidence, views: np.ndarray, first: int, depths: np.ndarray) -> bool:
    """Whether the views from `first` on replace or clear the surfel at that point of the world."""
    misses = 0
    for index in range(first, len(views)):
        view = views[index]
        v, u, depth = project(view, to_camera(view, point))
        reading = depths[pixel_index(view, v, u)]
        if depth == 0 or reading == 0:
            continue
        pixel_m = depth * view.pixel_angle
        if abs(reading - depth) <= _SAME_SPOT * pixel_m:
            if reading * view.pixel_angle * view.spacing_px <= evidence.pitch_m:
                return True
            misses = 0
        elif reading > depth and view.spacing_px == 1 and pixel_m <= _COARSER * evidence.coarsest_m:
            misses += _free_depth(view, depths, v, u) > depth + _SAME_SPOT * pixel_m
            if misses >= evidence.patience:
                return True
    return False


@kernel
def thing_widths(view: Projection, depth_m: np.ndarray, clear_m: np.ndarray) -> np.ndarray:
    """(height, width) uint8: how many pixels wide the thing is that each reading belongs to."""
    step = SAME_SURFACE * view.pixel_angle * view.spacing_px
    runs = np.minimum(_runs(clear_m, step), _runs(clear_m.T, step).T)
    widths = np.zeros(depth_m.shape, np.uint8)
    for v in range(view.height):
        for u in range(view.width):
            # A rim, seen at a grazing angle, has short runs of its own: it belongs to what is in front of it.
            widest, behind = 0, depth_m[v, u] * (1 + step)
            for i in range(max(v - 1, 0), min(v + 2, view.height)):
                for j in range(max(u - 1, 0), min(u + 2, view.width)):
                    widest = max(widest, runs[i, j] * (clear_m[i, j] < behind))
            widths[v, u] = min(widest, _WIDEST_PX)
    return widths


@inlined
def _free_depth(view: Projection, depths: np.ndarray, v: int, u: int) -> float:
    """The least of nine pixels, so that one without a reading (0) vetoes, and at most the sensor's range."""
    nearest = view.max_depth_m
    for i in range(max(v - 1, 0), min(v + 2, view.height)):
        for j in range(max(u - 1, 0), min(u + 2, view.width)):
            nearest = min(nearest, depths[pixel_index(view, i, j)])
    return nearest


@inlined
def _gap(depth: float, before: float, after: float, limit: float) -> float:
    """The step in depth between neighbours on a slope. At an edge it is 0, or silhouettes would swell."""
    a, b = abs(before - depth), abs(after - depth)
    return min(a, b) if a < limit and b < limit else 0.0


@kernel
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
