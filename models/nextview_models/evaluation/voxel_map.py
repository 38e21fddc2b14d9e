"""The classical planners' occupancy grid, and the gains that they cast rays for."""

import copy
from typing import NamedTuple

import numpy as np

from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.records import Record

_VOXELS_A_DIAGONAL = 32
_MARGIN = 40  # voxels around the box, in which clutter blocks rays
_RAY_STRIDE = 3  # pixels: about one ray a voxel, from the usual distance
_HIT, _MISS = 17, -8  # OctoMap's log-odds, in twentieths
_UNKNOWN_TRANSMITS = 0.75  # the least regret on procedural scenes


class Gains(NamedTuple):
    """(N,) each. A ray ends at the first occupied voxel, and a voxel counts once a view."""

    unknown: np.ndarray  # unknown voxels of the box that a ray crosses
    occlusion_aware: np.ndarray  # the same, each weighted by the chance that those before it are empty
    rear_side: np.ndarray  # occupied voxels of the box that a ray reaches from an unknown one


class VoxelMap:
    """Aligned with the target's box. Grid coordinates are in voxels, from the grid's corner."""

    def __init__(self, box: Box) -> None:
        self._box, self._voxel_m = box, box.diagonal_m / _VOXELS_A_DIAGONAL
        sides = np.ceil(box.extents / self._voxel_m).astype(np.int64)
        self.inner = np.array([[_MARGIN] * 3, _MARGIN + sides])  # (2, 3): the box's corners
        self.log_odds = np.zeros(sides + 2 * _MARGIN, np.int16)  # 0 is unknown

    def with_record(self, record: Record) -> "VoxelMap":
        grown = copy.copy(self)
        grown.log_odds = self.log_odds.copy()
        for view in record.views:
            camera, (rotation, eye) = view.camera, self._in_grid(record.world_from_sensor)
            rotation = rotation @ view.sensor_from_camera
            read = (view.depth_m > 0) & np.isfinite(view.depth_m)
            hits = camera.rays()[read] * (view.depth_m[read, None] / self._voxel_m) @ rotation.T + eye
            hits = hits[((hits >= 0) & (hits < self.log_odds.shape)).all(1)].astype(int)
            clear = np.minimum(view.clear_m, camera.max_depth_m) / self._voxel_m
            pinhole, hit = np.array([camera.fx, camera.fy, camera.cx, camera.cy], float), tuple(hits.T)
            raised = grown.log_odds[hit] + _HIT
            _carve(grown.log_odds, self.inner, clear, rotation, eye, pinhole)
            grown.log_odds[hit] = raised
        return grown

    def segments(self, camera: Camera, world_from_cameras: np.ndarray) -> list[np.ndarray]:
        """For each view, (n, 2, 3): where its rays that meet the box enter the grid, and leave the box."""
        rays = camera.rays()[1::_RAY_STRIDE, 1::_RAY_STRIDE].reshape(-1, 3).astype(float)
        grid = np.array([[0, 0, 0], self.log_odds.shape])
        near, far = camera.min_depth_m / self._voxel_m, camera.max_depth_m / self._voxel_m
        return [
            _segments(rays @ rotation.T, eye, grid, self.inner, near, far)
            for rotation, eye in map(self._in_grid, world_from_cameras)
        ]

    def gains(self, camera: Camera, world_from_cameras: np.ndarray) -> Gains:
        last_seen_by = np.full(self.inner[1] - self.inner[0], -1, np.int32)
        rows = [
            _march(self.log_odds, self.inner, segments, last_seen_by, view)
            for view, segments in enumerate(self.segments(camera, world_from_cameras))
        ]
        return Gains(*np.reshape(rows, (-1, 3)).T)

    def _in_grid(self, world_from_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        box_from_world = self._box.world_from_box.T
        eye = box_from_world @ (world_from_camera[:3, 3] - self._box.center) / self._voxel_m
        return box_from_world @ world_from_camera[:3, :3], eye + self.inner.mean(0)


@kernel
def _carve(
    log_odds: np.ndarray,
    inner: np.ndarray,
    clear: np.ndarray,
    rotation: np.ndarray,
    eye: np.ndarray,
    pinhole: np.ndarray,
) -> None:
    """Marks what was seen through. Unknown space matters only in the box and just around it."""
    fx, fy, cx, cy = pinhole
    width, depth, height = inner[1] - inner[0] + 2
    for voxel in np.ndindex((width, depth, height)):
        i, j, k = voxel[0] + _MARGIN - 1, voxel[1] + _MARGIN - 1, voxel[2] + _MARGIN - 1
        a, b, c = i + 0.5 - eye[0], j + 0.5 - eye[1], k + 0.5 - eye[2]
        z = a * rotation[0, 2] + b * rotation[1, 2] + c * rotation[2, 2]
        if z > 0:
            u = (a * rotation[0, 0] + b * rotation[1, 0] + c * rotation[2, 0]) / z * fx + cx + 0.5
            v = (a * rotation[0, 1] + b * rotation[1, 1] + c * rotation[2, 1]) / z * fy + cy + 0.5
            if 0 <= u < clear.shape[1] and 0 <= v < clear.shape[0] and z < clear[int(v), int(u)]:
                log_odds[i, j, k] += _MISS


@kernel
def _span(eye: np.ndarray, direction: np.ndarray, corners: np.ndarray) -> tuple[float, float]:
    enter, leave = 0.0, np.inf
    for axis in range(3):
        inverse = 1 / (direction[axis] or 1e-12)
        a, b = (corners[0, axis] - eye[axis]) * inverse, (corners[1, axis] - eye[axis]) * inverse
        enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
    return enter, leave


@kernel
def _segments(
    directions: np.ndarray, eye: np.ndarray, grid: np.ndarray, inner: np.ndarray, near: float, far: float
) -> np.ndarray:
    segments, count = np.empty((len(directions), 2, 3)), 0
    for direction in directions:
        enter, leave = _span(eye, direction, inner)
        leave = min(leave, far)
        # A ray whose way through the box is mostly too near would bring no reading.
        if enter < leave and enter + leave >= 2 * near:
            start = _span(eye, direction, grid)[0] + 1e-3
            for axis in range(3):
                segments[count, 0, axis] = eye[axis] + start * direction[axis]
                segments[count, 1, axis] = eye[axis] + leave * direction[axis]
            count += 1
    return segments[:count]


@kernel
def _crossings(start: float, end: float, size: int) -> tuple[int, int, float, float]:
    """On one axis: the first voxel, the step, and the shares of the segment to and between voxel faces."""
    voxel, between = min(max(int(start), 0), size - 1), 1 / max(abs(end - start), 1e-12)
    if end >= start:
        return voxel, 1, (voxel + 1 - start) * between, between
    return voxel, -1, (start - voxel) * between, between


@kernel
def _march(
    log_odds: np.ndarray, inner: np.ndarray, segments: np.ndarray, last_seen_by: np.ndarray, view: int
) -> tuple[float, float, float]:
    """Amanatides and Woo's traversal, which visits every voxel that a segment crosses."""
    unknown = aware = rear = 0.0
    x0, y0, z0, x1, y1, z1 = inner.ravel()
    for ray in range(len(segments)):
        x, step_x, next_x, between_x = _crossings(segments[ray, 0, 0], segments[ray, 1, 0], x1 + _MARGIN)
        y, step_y, next_y, between_y = _crossings(segments[ray, 0, 1], segments[ray, 1, 1], y1 + _MARGIN)
        z, step_z, next_z, between_z = _crossings(segments[ray, 0, 2], segments[ray, 1, 2], z1 + _MARGIN)
        visible, from_unknown = 1.0, False
        while True:
            odds = log_odds[x, y, z]
            if odds >= 0:
                inside = x0 <= x < x1 and y0 <= y < y1 and z0 <= z < z1
                if inside and (odds == 0 or from_unknown) and last_seen_by[x - x0, y - y0, z - z0] != view:
                    last_seen_by[x - x0, y - y0, z - z0] = view
                    if odds == 0:
                        unknown, aware = unknown + 1, aware + visible
                    else:
                        rear += 1
                if odds > 0:
                    break
                if inside:
                    visible *= _UNKNOWN_TRANSMITS
            from_unknown = odds == 0
            nearest = min(next_x, next_y, next_z)
            if nearest >= 1:
                break
            if next_x == nearest:
                x, next_x = x + step_x, next_x + between_x
            elif next_y == nearest:
                y, next_y = y + step_y, next_y + between_y
            else:
                z, next_z = z + step_z, next_z + between_z
    return unknown, aware, rear
