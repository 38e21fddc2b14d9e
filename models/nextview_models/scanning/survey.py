"""What a scene's frames show around a point, before there is a box to map.

The survey's frame has its origin at that point, +Z up, and the viewing distance as its unit of length. The
unit is longer for a coarse sensor, so that one surface never falls apart between its readings.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy import ndimage

from nextview_models.mapping import readings as column
from nextview_models.mapping.box import Box
from nextview_models.mapping.frames import OUT_OF_VIEW, UNREAD, Frame
from nextview_models.mapping.lattice import place_lattice
from nextview_models.mapping.readings import lift
from nextview_models.mapping.records import DepthView, Record
from nextview_models.mapping.votes import FEWEST_VOTES, MOST_VOTES
from nextview_models.scanning.clusters import one_a_cube

T = TypeVar("T")

MOST_RECORDS = 24  # more add time, and nothing to a box
_GRAIN = 0.006  # readings nearer to each other than this count as one
_SAME_DEPTH = 0.03
_USUAL_PITCH = 0.012  # radians between readings
_MASK_ERROR_PX = 3  # of the sensor's own pixels


class Survey:
    def __init__(
        self, records: Sequence[Record], up: np.ndarray, center: np.ndarray, distance_m: float
    ) -> None:
        cube = Box(center, np.full(3, distance_m * _coarseness(records) / math.sqrt(3)), np.eye(3))
        self.lattice = place_lattice(cube, up, records[0].world_from_sensor)
        self.frames = [self._frame(view, record) for record in records for view in record.views]
        self._details = [self._frame(record.detail, record) for record in records if record.detail]

    def points(self, reach: float) -> np.ndarray:
        """(n, 3): the surface in a cube of that half side."""
        near = (points[np.abs(points).max(1) < reach] for points in self._readings(0))
        return self._standing(np.concatenate(list(near)))

    def labelled_points(self, label: int, sure: bool = False) -> np.ndarray:
        """(n, 3): the surface with that label. With `sure`, only what lies well inside its masks."""
        points = self._standing(np.concatenate(list(self._readings(label, sure))))
        # A mask spills over in another direction from each side, so most frames have such a point right.
        votes = np.zeros(len(points), int)
        for frame in self.frames:
            if frame.view.labels is not None:
                own = frame.view.labels == label
                votes += _confirms(frame, points, np.where(own, frame.clear_m, 0))
                votes -= _confirms(frame, points, np.where(own, 0, frame.clear_m))
        return points[votes >= 0]

    def is_hidden(self, points: np.ndarray) -> np.ndarray:
        """(n,) bool: every frame that looked toward the point read something in front of it."""
        hidden = np.ones(len(points), bool)
        for frame in self.frames:
            ahead = frame.read_points(points.astype(np.float32), frame.clear_m)
            hidden &= (ahead == OUT_OF_VIEW) | ((ahead > UNREAD) & (ahead < 0))
        return hidden

    def _frame(self, view: DepthView, record: Record) -> Frame:
        return Frame.of(view, self.lattice.poses(record.world_from_sensor), self.lattice)

    def _readings(self, label: int, sure: bool = False) -> Iterator[np.ndarray]:
        for frame in (*self._details, *self.frames):
            readings = lift(replace(frame, view=_eroded(frame.view, label)) if sure else frame, label)
            yield readings[readings[:, column.OWN] == 1, :3] if label else readings[:, :3]

    def _standing(self, points: np.ndarray) -> np.ndarray:
        """Thinned, and without what the frames have outvoted: a bad pose, or an object's former place."""
        points = points[one_a_cube(points, _GRAIN)]
        votes = np.zeros(len(points), int)
        for frame in self.frames:
            confirmed = _confirms(frame, points, frame.clear_m)
            seen_through = frame.read_points(points, frame.firmly_clear_m) > _SAME_DEPTH
            votes = (votes + confirmed - seen_through).clip(FEWEST_VOTES, MOST_VOTES)
        return points[votes >= 0]


def spread_over(items: Sequence[T], count: int = MOST_RECORDS) -> list[T]:
    """At most `count` of them at even steps, in order, and ending with the last."""
    steps = np.linspace(len(items) - 1, 0, min(len(items), count))[::-1]
    return [items[step] for step in np.rint(steps).astype(int)]


def _coarseness(records: Sequence[Record]) -> float:
    """At least 1. Sparse views fill each other's gaps."""
    views = [view for record in records for view in record.views]
    pitches = [max(view.spacing_px / math.sqrt(len(records)), 1) / view.camera.fx for view in views]
    return max(float(np.median(pitches)) / _USUAL_PITCH, 1)


def _confirms(frame: Frame, points: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
    return np.abs(frame.read_points(points, depth_m)) < _SAME_DEPTH


def _eroded(view: DepthView, label: int) -> DepthView:
    """The label is taken from the pixels so near to other surface that the mask may have spilt onto it."""
    if view.labels is None:
        return view
    other = (view.labels != label) & (view.depth_m > 0) & np.isfinite(view.depth_m)
    doubtful = ndimage.maximum_filter(other, 2 * math.ceil(_MASK_ERROR_PX / view.camera.stride) + 1)
    return replace(view, labels=np.where(doubtful, 0, view.labels))
