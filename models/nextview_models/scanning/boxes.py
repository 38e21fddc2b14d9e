"""An upright box around what was seen of an object, with room for the side that was not."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_models.mapping.box import Box
from nextview_models.scanning.segmentation import CELL, Segment
from nextview_models.scanning.survey import Survey

_YAWS = Rotation.from_euler("z", np.arange(-45, 45, 3)[:, None], degrees=True).as_matrix()
_NAMINGS = Rotation.create_group("O").as_matrix()  # the 24 ways to name a box's axes
_MOST_POINTS = 4000
_STRAY_SHARE = 0.002  # of the points, at each side
_MARGIN = 0.03  # of the diagonal, at each side
_STEPS = np.linspace(0.15, 0.95, 6)[:, None, None]  # along a line into hidden space
_OUTGROWN_SHARE = 0.005  # of the points, outside the earlier box
_OVERSIZED = 2.0  # an earlier box with this many times the diagonal is of something else


def box_around(segment: Segment, survey: Survey, label: int, earlier: Box | None) -> Box:
    """An `earlier` box of the object is kept if it still holds what was seen, and otherwise enlarged."""
    lattice, seen = survey.lattice, segment.points[:: len(segment.points) // _MOST_POINTS + 1]
    world_from_box = lattice.world_from_lattice @ _tightest_yaw(seen)
    # The naming nearest to the world's own, so that the box's corners read naturally.
    world_from_box = world_from_box @ _NAMINGS[np.trace(world_from_box @ _NAMINGS, 0, 1, 2).argmax()]
    parts = [lattice.world_points(part) for part in (seen, *_unseen_parts(seen, segment, survey))]
    fresh = _enclosing(parts, world_from_box, label, CELL * lattice.unit_m)

    if earlier is None or not _is_of_same_object(earlier, fresh):
        return fresh
    if _is_inside(parts[0], earlier).mean() >= 1 - _OUTGROWN_SHARE:
        return replace(earlier, label=label)
    return _union(earlier, _enclosing(parts, earlier.world_from_box, label, CELL * lattice.unit_m))


def _unseen_parts(seen: np.ndarray, segment: Segment, survey: Survey) -> list[np.ndarray]:
    """Where the object may go on: into its own shadow, and down to its support."""
    behind, support = _shadow(seen, survey), segment.support
    if support is None:
        return [behind]
    tops = seen[::4]
    drops = np.outer(support.heights(tops), (0, 0, 1))
    touching = drops[:, 2] < support.thickness + 2 * CELL
    # A table that is seen from above hides its own legs.
    hidden = survey.is_hidden((tops - _STEPS * drops).reshape(-1, 3)).reshape(len(_STEPS), -1).all(0)
    return [behind[support.heights(behind) > 0], (tops - drops)[touching | hidden]]


def _shadow(seen: np.ndarray, survey: Survey) -> np.ndarray:
    """Hidden points behind the seen ones. An object is taken to be as deep as its outline is narrow."""
    rays = seen.mean(0) - np.array([frame.pose[:, 3] for frame in survey.frames], np.float64)
    away = (rays / (np.linalg.norm(rays, axis=1, keepdims=True) + 1e-9)).sum(0)
    away /= np.linalg.norm(away) + 1e-9
    depths = seen @ away
    outline = seen - seen.mean(0) - np.outer(depths - depths.mean(), away)
    narrow = np.linalg.eigh(outline.T @ outline)[1][:, 1]  # the least spread is along `away` itself
    width = np.ptp(outline @ narrow)
    lacking = max(width - np.ptp(depths), 0)
    behind = (seen[::4] + _STEPS * lacking * away).reshape(-1, 3)
    behind = behind[behind @ away < depths.min() + width]
    return behind[survey.is_hidden(behind)]


def _tightest_yaw(points: np.ndarray) -> np.ndarray:
    low, high = np.quantile(points @ _YAWS, [_STRAY_SHARE, 1 - _STRAY_SHARE], axis=1)
    return _YAWS[(high - low)[:, :2].prod(1).argmin()]


def _enclosing(parts: list[np.ndarray], world_from_box: np.ndarray, label: int, least_m: float) -> Box:
    shares = [_STRAY_SHARE, 1 - _STRAY_SHARE]
    corners = np.concatenate([np.quantile(part @ world_from_box, shares, 0) for part in parts if len(part)])
    low, high = corners.min(0), corners.max(0)
    extents = np.maximum(high - low + 2 * _MARGIN * np.linalg.norm(high - low), least_m)
    return Box(world_from_box @ (low + high) / 2, extents, world_from_box, label)


def _union(box: Box, other: Box) -> Box:
    """Of two boxes with the same axes."""
    shift = (other.center - box.center) @ box.world_from_box
    low = np.minimum(-box.extents / 2, shift - other.extents / 2)
    high = np.maximum(box.extents / 2, shift + other.extents / 2)
    return replace(other, center=box.center + box.world_from_box @ (low + high) / 2, extents=high - low)


def _is_of_same_object(earlier: Box, fresh: Box) -> bool:
    """False once the object has been moved, or a loop closure has moved it."""
    overlap = _is_inside(fresh.center[None], earlier)[0] or _is_inside(earlier.center[None], fresh)[0]
    return bool(overlap) and earlier.diagonal_m < _OVERSIZED * fresh.diagonal_m


def _is_inside(points: np.ndarray, box: Box) -> np.ndarray:
    return box.distances_m(points) == 0
