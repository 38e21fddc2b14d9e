"""All that the records say about one target, accumulated view by view."""

import numpy as np

from nextview_models.mapping import fusion
from nextview_models.mapping.lattice import CELLS, CENTERS, DIRECTIONS, OUTER_CENTERS, Lattice
from nextview_models.mapping.records import Record

MEMORY_CELLS = 4
RECENT_VIEWS = 32
_OUTER_AXES = np.tile(OUTER_CENTERS, (3, 1)).astype(np.float32)
_MEMORY_CENTERS = (np.indices((MEMORY_CELLS,) * 3).reshape(3, -1).T + 0.5) * 2 / MEMORY_CELLS - 1
_ENOUGH_POINTS = 60


class TargetMap:
    """The same records in the same order give the same map, bit for bit."""

    def __init__(self, lattice: Lattice) -> None:
        self.lattice = lattice
        self.inner = np.zeros((5, CELLS, CELLS, CELLS), np.float32)
        self.outer = np.zeros((3, CELLS, CELLS, CELLS), np.float32)
        self.inner[fusion.AHEAD] = self.outer[fusion.AHEAD] = fusion.UNSEEN
        self.facing = np.zeros((*(CELLS // 2,) * 3, 7), np.float32)
        # The directional memory: for each part of the box, the sum of d d^T over the views that framed it.
        self.memory = np.zeros((MEMORY_CELLS**3, 3, 3), np.float32)
        # For each of DIRECTIONS, how near an earlier view of the target came: 1 on the spot, 0 far away.
        self.visited = np.zeros(len(DIRECTIONS), np.float32)
        # The centre and optical axis of the latest views that saw the target. Empty rows are far away.
        self.recent = np.full((RECENT_VIEWS, 6), 1e3, np.float32)
        self.views = 0.0
        self.spacing_px = 0.0

    @property
    def nbytes(self) -> int:
        return self.inner.nbytes + self.outer.nbytes + self.facing.nbytes

    def add(self, record: Record) -> None:
        lattice, per_m = self.lattice, 1 / self.lattice.unit_m
        half, box = lattice.half.astype(np.float32), lattice.box_from_lattice.astype(np.float32)
        sensor = lattice.poses(record.world_from_sensor)
        for view in record.views:
            camera, pose = view.camera, sensor.copy()
            pose[:, :3] = sensor[:, :3] @ view.sensor_from_camera
            lens = np.array(
                [camera.fx, camera.fy, camera.cx, camera.cy, camera.max_depth_m * per_m, per_m], np.float32
            )
            fusion.carve(self.inner, half[:, None] * CENTERS, view.clear_m, lens, pose, 1.0)
            fusion.carve(self.outer, _OUTER_AXES, view.clear_m, lens, pose, 0.8)
            weight = view.spacing_px**2
            points = fusion.mark(
                self.inner, self.outer, self.facing, half, box, view.depth_m, lens, pose, weight
            )
            if points:
                self._remember(pose, lens, min(points * weight / _ENOUGH_POINTS, 1.0), view.spacing_px)

    def _remember(self, pose: np.ndarray, lens: np.ndarray, share: float, spacing_px: float) -> None:
        eye = pose[:, 3]
        nearness = np.exp(4 * (DIRECTIONS @ eye / (np.linalg.norm(eye) + 1e-9) - 1))
        np.maximum(self.visited, share * nearness, out=self.visited, casting="unsafe")
        rays = _MEMORY_CENTERS * self.lattice.half - eye
        local = rays @ pose[:, :3]
        framed = (np.abs(local[:, :2]) * lens[:2] < local[:, 2:] * np.abs(lens[2:4])).all(1)
        weights = share * framed / ((rays * rays).sum(1) + 1e-9)
        self.memory += weights[:, None, None] * rays[:, :, None] * rays[:, None, :]
        self.recent = np.vstack([np.r_[eye, pose[:, 2]], self.recent[:-1]])
        self.views += share
        self.spacing_px += (spacing_px - self.spacing_px) * share / self.views
