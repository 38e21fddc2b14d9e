"""Which points of a survey are one object, and what it stands on."""

from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.supports import Support
from nextview_models.scanning.clusters import clusters_of, one_a_cube
from nextview_models.scanning.levels import find_levels
from nextview_models.scanning.survey import Survey

CELL = 0.02  # viewing distances. Things come apart at a gap of one to two of these
_REACHES = 0.8, 2.4  # half sides of the regions that are searched: the second only for a large object
_FEWEST_POINTS = 12
_UNDER_A_FLOOR = 0.1  # as a share of its own points: strays, and reflections
_WIDER = 2.0  # a table top is this many times the size of what stands on it. A chair's seat is not
_WIDEST_RIM = 0.6  # the walls of a room surround its floor too
_STRAY_SHARE = 0.05  # of the largest piece with the label


@dataclass(frozen=True, eq=False)
class Segment:
    points: np.ndarray  # (n, 3)
    support: Support | None


def object_at_origin(survey: Survey) -> Segment | None:
    """Cuts the scene at each level surface, from the top down, until the object comes free."""
    for reach in _REACHES:
        points = survey.points(reach)
        found = _cut_free(points, reach)
        if len(found.points) < _FEWEST_POINTS:
            return None
        if _is_free(found.points, reach):
            return found
    return None


def object_with_label(survey: Survey, label: int) -> Segment | None:
    """Without what its masks spilt onto: the support, the background, and stray pieces."""
    labelled, sure = survey.labelled_points(label), survey.labelled_points(label, sure=True)
    if not len(labelled):
        return None
    if len(sure) < _FEWEST_POINTS:  # a thin or distant object is all edge
        sure = labelled
    around = survey.points(_REACHES[0])
    levels = find_levels(around[one_a_cube(around, CELL)], below=np.quantile(sure[:, 2], 0.02) + CELL)
    support = levels[0] if levels else None
    if support:
        labelled = labelled[support.heights(labelled) > support.thickness]
    points = np.concatenate([sure, labelled])
    piece = clusters_of(points, CELL)
    sure_counts = np.bincount(piece[: len(sure)], minlength=piece.max() + 1)
    return Segment(points[sure_counts[piece] >= _STRAY_SHARE * sure_counts.max()], support)


def _cut_free(points: np.ndarray, reach: float) -> Segment:
    """It has no points if the origin is on a bare floor."""
    even = points[one_a_cube(points, CELL)]
    for level in find_levels(even, below=CELL):
        heights, even_heights = level.heights(points), level.heights(even) / level.thickness
        is_floor = (even_heights < -2).sum() < _UNDER_A_FLOOR * (np.abs(even_heights) < 1).sum()
        above, on_level = points[heights > level.thickness], level.heights(np.zeros(3)) < level.thickness
        body = _piece_around_origin(above) if on_level else _piece_at_origin(above)
        if is_floor or _carries(_piece_at_origin(points[heights > -level.thickness]), body, reach):
            return Segment(body, level)
    return Segment(_piece_at_origin(points), None)


def _carries(with_level: np.ndarray, body: np.ndarray, reach: float) -> bool:
    """Whether a level is the body's support, and not a part of it."""
    if not len(body) or not _is_free(body, reach):
        return False
    return not _is_free(with_level, reach) or _size(with_level) > _WIDER * _size(body)


def _piece_at_origin(points: np.ndarray) -> np.ndarray:
    distances = np.linalg.norm(points, axis=1)
    if distances.min(initial=np.inf) > 2 * CELL:
        return points[:0]
    piece = clusters_of(points, CELL)
    return points[piece == piece[distances.argmin()]]


def _piece_around_origin(points: np.ndarray) -> np.ndarray:
    """The bottom of a plate cannot be told from the table, but its rim can."""
    piece, distances = clusters_of(points, CELL), np.linalg.norm(points, axis=1)
    for number in np.flatnonzero(np.bincount(piece) >= _FEWEST_POINTS):
        own = points[piece == number]
        bearings = np.sort(np.arctan2(own[:, 1], own[:, 0]))
        surrounds = np.diff(bearings, append=bearings[0] + 2 * np.pi).max() < np.pi
        if surrounds and distances[piece == number].max() < _WIDEST_RIM:
            return own
    return points[:0]


def _is_free(points: np.ndarray, reach: float) -> bool:
    return bool(np.abs(points).max() < reach - 2 * CELL)


def _size(points: np.ndarray) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))
