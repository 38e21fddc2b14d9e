"""A scene's depth images and remnants, laid out for the searches in `tiles` and `balls`."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextview_models.mapping.records import DepthView, Record
from nextview_models.planning.clearance.balls import gather_balls, near_balls
from nextview_models.planning.clearance.projection import PROJECTION, drop_seen_free, projection_of
from nextview_models.planning.clearance.remnants import Remnant
from nextview_models.planning.clearance.surfels import thing_widths
from nextview_models.planning.clearance.tiles import LEAVES, Images, near_readings, tile_tree
from nextview_models.planning.clearance.tree import empty_tree

_SPARE_SHARE = 0.25  # of room for images to come, so that most are stored without a copy of the others
_MOST_UNUSED_SHARE = 1 / 3  # of the stored images, before the room of those that have gone is taken back


class _Stored(NamedTuple):
    view: DepthView
    slot: int
    first_pixel: int


class ObstacleMap:
    """A function of its records and remnants alone, whatever calls led to them. Not thread-safe.

    An image is read once, when it first appears. To move or remove records reads no image again.
    """

    def __init__(self) -> None:
        self._remnants: Sequence[Remnant] = ()
        self._balls = gather_balls((), [0])
        self._clear()

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self._images, *self._balls))

    def update(self, records: Sequence[Record], remnants: Sequence[Remnant] = ()) -> None:
        appended = len(self._records) <= len(records) and all(map(operator.is_, self._records, records))
        if not appended and len(self._placed) < (1 - _MOST_UNUSED_SHARE) * self._slots:
            self._clear()
        self._place(records, len(self._records) if appended else 0)
        if not appended or remnants is not self._remnants:
            first_views = [0, *itertools.accumulate(len(record.views) for record in records)]
            self._remnants, self._balls = remnants, gather_balls(remnants, first_views)

    def near(
        self, starts: np.ndarray, ends: np.ndarray, clearance_m: float, moving: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """For (N, 3) segments: which come that near to an obstacle, and the first view to trust for each.

        If `moving`, only what a segment draws nearer to counts.
        """
        segments = starts, ends, float(clearance_m), moving
        touched, trusted_from = near_balls(self._balls, self._images, *segments)
        return touched | near_readings(self._images, *segments), trusted_from

    def seen_free(self, probes: np.ndarray, trusted_from: np.ndarray) -> np.ndarray:
        """(N,) bool: whether each of a row's (N, P, 3) probes lies before a reading of a trusted view."""
        points, per_row = probes.reshape(-1, 3), probes.shape[1]
        free, pending = np.ones(len(probes), bool), np.arange(len(points))
        limits = set(trusted_from.tolist())
        for index in reversed(range(len(self._placed))):
            if index + 1 in limits:
                too_old = trusted_from[pending // per_row] > index
                free[pending[too_old] // per_row] = False
                pending = pending[~too_old]
            if not len(pending):
                break
            clear_m = self._placed[index].view.clear_m
            pending = pending[: drop_seen_free(points, pending, self._images.views[index], clear_m)]
        free[pending // per_row] = False
        return free

    def _clear(self) -> None:
        self._records: Sequence[Record] = ()
        self._placed: list[_Stored] = []
        self._slots = self._pixels = 0
        trees = np.empty((0, *empty_tree(LEAVES).shape), np.float32)
        pixels = np.empty(0, np.float32), np.empty(0, np.uint8), np.empty(0, bool)
        self._images = Images(np.empty(0, PROJECTION), np.empty(0, np.int64), trees, *pixels)

    def _place(self, records: Sequence[Record], unchanged: int) -> None:
        """Gives each view of the records after the `unchanged` ones its pose, and a stored image."""
        reusable = defaultdict(list)
        if not unchanged:
            for stored in self._placed:
                reusable[stored.view].append(stored)
            self._placed = []
            self._images.gone[:] = False
        earlier, projections = self._images.views[: len(self._placed)], []
        for record in records[unchanged:]:
            for view in record.views:
                stored = reusable[view].pop() if reusable[view] else self._store(view)
                self._placed.append(stored)
                projections.append(projection_of(view, record.world_from_sensor, stored.first_pixel))
        self._records = tuple(records)
        self._images = self._images._replace(
            views=np.concatenate([earlier, np.array(projections, PROJECTION)]),
            slots=np.array([stored.slot for stored in self._placed], np.int64),
        )

    def _store(self, view: DepthView) -> _Stored:
        stored = _Stored(view, self._slots, self._pixels)
        self._slots, self._pixels = self._slots + 1, self._pixels + view.depth_m.size
        images = self._images = self._images._replace(
            trees=_with_room(self._images.trees, self._slots),
            depths=_with_room(self._images.depths, self._pixels),
            widths=_with_room(self._images.widths, self._pixels),
            gone=_with_room(self._images.gone, self._pixels),
        )
        projection, pixels = (
            projection_of(view, np.eye(4), stored.first_pixel),
            slice(stored.first_pixel, self._pixels),
        )
        images.depths[pixels] = view.depth_m.ravel()
        images.widths[pixels] = thing_widths(projection, view.depth_m, view.clear_m).ravel()
        images.trees[stored.slot] = tile_tree(projection, images.depths)
        return stored


def _with_room(array: np.ndarray, rows: int) -> np.ndarray:
    if rows <= len(array):
        return array
    grown = np.zeros((int(rows * (1 + _SPARE_SHARE)), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
