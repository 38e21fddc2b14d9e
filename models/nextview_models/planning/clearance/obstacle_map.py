"""The surface that a scene's records saw and have not since seen through."""

import operator
from collections.abc import Sequence

import numpy as np

from nextview_models.mapping.records import DepthView, Record
from nextview_models.planning.clearance import surfels
from nextview_models.planning.clearance.projection import Projection, drop_seen_free, projection_of
from nextview_models.planning.clearance.tree import SphereTree


class ObstacleMap:
    """A function of its records alone, whatever calls led to them. Not thread-safe.

    Of two readings of one spot it keeps the finer, so it grows with the surface seen, not with the frames.
    It works in the first sensor's frame, where float32 is enough and a moved world changes nothing.
    """

    _tree: SphereTree | None

    def __init__(self) -> None:
        self._restart(np.eye(4))

    @property
    def nbytes(self) -> int:
        return self._surfels.nbytes + (self._tree.nbytes if self._tree else 0)

    @property
    def tree(self) -> SphereTree:
        if self._tree is None:
            self._tree = SphereTree(self._surfels[: self._count])
        return self._tree

    def update(self, records: Sequence[Record]) -> None:
        """Reads the new records if the earlier ones are unchanged, and otherwise all of them."""
        held = len(self._records)
        if not 0 < held <= len(records) or not all(map(operator.is_, self._records, records)):
            self._restart(records[0].world_from_sensor if records else np.eye(4))
        for record in records[len(self._records) :]:
            map_from_sensor = np.hstack(
                [
                    self._world_from_map[:3, :3].T @ record.world_from_sensor[:3, :3],
                    self.from_world(record.world_from_sensor[:3, 3])[:, None],
                ]
            )
            for view in record.views:
                self._add(view, projection_of(view, map_from_sensor))
            self._records.append(record)

    def from_world(self, points_m: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = np.asarray(points_m, np.float64) - self._world_from_map[:3, 3]
            return (offsets @ self._world_from_map[:3, :3]).astype(np.float32)

    def seen_free(self, probes: np.ndarray) -> np.ndarray:
        """(N,) bool: whether each of a row's (N, P, 3) probes lies in front of a reading of some view."""
        points = probes.reshape(-1, 3)
        pending = np.arange(len(points))
        for view, projection in reversed(self._views):
            if not len(pending):
                break
            pending = pending[: drop_seen_free(points, pending, projection, view.clear_m)]
        free = np.ones(len(probes), bool)
        free[pending // probes.shape[1]] = False
        return free

    def _restart(self, world_from_map: np.ndarray) -> None:
        self._world_from_map = world_from_map
        self._records: list[Record] = []
        self._views: list[tuple[DepthView, Projection]] = []
        self._surfels = np.empty((0, surfels.COLUMNS), np.float32)
        self._count = 0
        self._tree = None

    def _add(self, view: DepthView, projection: Projection) -> None:
        needed = self._count + view.depth_m.size
        if needed > len(self._surfels):
            self._surfels = np.pad(
                self._surfels, ((0, needed + self._count // 4 - len(self._surfels)), (0, 0))
            )
        images = view.depth_m, view.clear_m
        self._count = surfels.fuse(self._surfels, self._count, projection, *images, view.spacing_px)
        self._views.append((view, projection))
        self._tree = None
