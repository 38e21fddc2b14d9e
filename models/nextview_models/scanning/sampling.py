"""Poses that a camera may take around a target, drawn at random and not yet scored.

Lengths are in the lattice's frame and unit, the box's diagonal.
"""

import math
from dataclasses import dataclass

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera, facing
from nextview_models.mapping.evidence import low_level
from nextview_models.mapping.frames import Frame
from nextview_models.mapping.lattice import Lattice
from nextview_models.network.coverage import DEFAULT_TOLERANCE
from nextview_models.planning.forecast import Forecast
from nextview_models.planning.query import Query
from nextview_models.scanning.survey import spread_over

_RADIUS = 0.5  # of the sphere around the box
_NEAREST, _FARTHEST = 0.75, 1.7  # in distances from which that sphere just fills the image
_IN_RANGE = 0.45, 0.85  # of the sensor's range, for a target that it cannot take in whole
_PAST_BLIND_ZONE = 1.1
_JITTER = 0.2  # of a pose's distance from what it faces
_SLACK_M = 1e-7  # for rounding, where floor and ceiling are the same


@dataclass(frozen=True, eq=False)
class Bounds:
    """Where the caller's camera can be."""

    floor_m: float = -math.inf  # along up
    ceiling_m: float = math.inf
    workspace: Box | None = None
    distances_m: tuple[float, float] | None = None  # from the point of the target that a pose faces

    def allow(self, positions_m: np.ndarray, up: np.ndarray) -> np.ndarray:
        """(n,) bool, for (n, 3) positions in the world."""
        heights_m = positions_m @ up
        allowed = (heights_m >= self.floor_m - _SLACK_M) & (heights_m <= self.ceiling_m + _SLACK_M)
        return allowed if self.workspace is None else allowed & (self.workspace.distances_m(positions_m) == 0)


class Sampler:
    """Each method gives at most `count` world-from-camera poses, all upright and within the bounds."""

    def __init__(self, query: Query, forecast: Forecast, bounds: Bounds, seed: int) -> None:
        self._query, self._bounds, self._rng = query, bounds, np.random.default_rng(seed)
        self._lattice, self._anchors = forecast.lattice, forecast.anchors.astype(np.float64)
        self._fit = _fitting_distance(query.camera)
        self._distances = _distances(query, bounds, self._fit)
        self._lowest, self._highest = _heights(query, forecast, bounds)

    def around(self, count: int) -> np.ndarray:
        """Even over the directions that the heights allow."""
        near, far = self._distances
        distances = near * (far / near) ** self._rng.random(count)
        aims = self._aims(self._some_anchors(count), distances)
        low, high = ((np.array([[self._lowest], [self._highest]]) - aims[:, 2]) / distances).clip(-1, 1)
        rise, azimuth = low + (high - low) * self._rng.random(count), self._rng.uniform(0, 2 * np.pi, count)
        level = np.sqrt(1 - rise**2)
        directions = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), rise], -1)
        return self._poses(aims + distances[:, None] * directions, aims)

    def in_workspace(self, count: int) -> np.ndarray:
        """Few of the poses all around would fall in a small one."""
        if (box := self._bounds.workspace) is None:
            return np.zeros((0, 4, 4))
        offsets = self._rng.uniform(-0.5, 0.5, (count, 3)) * box.extents
        return self._facing_target(self._lattice.points(box.center + offsets @ box.world_from_box.T))

    def in_seen_space(self, count: int) -> np.ndarray:
        """On the rays that earlier views found free."""
        lattice, eyes = self._lattice, [np.zeros((0, 3))]
        views = spread_over([(record, view) for record in self._query.records for view in record.views])
        for record, view in views:
            frame, draws = (
                Frame.of(view, lattice.poses(record.world_from_sensor), lattice),
                count // len(views),
            )
            pixels = self._rng.integers(view.clear_m.size, size=draws)
            clear = np.minimum(view.clear_m.ravel()[pixels], view.camera.max_depth_m) / lattice.unit_m
            # A ray that met nothing is followed only as far as it could be of use.
            depths = np.minimum(clear, np.linalg.norm(frame.pose[:, 3]) + self._distances[1])
            local = view.camera.rays().reshape(-1, 3)[pixels] * (depths * self._rng.random(draws))[:, None]
            eyes.append(local[clear > 0] @ frame.pose[:, :3].T + frame.pose[:, 3])
        return self._facing_target(np.concatenate(eyes))

    def near(self, poses: np.ndarray, worth: np.ndarray, count: int) -> np.ndarray:
        """Beside some of (n, 4, 4) poses, drawn by their worth."""
        if not worth.sum() > 0:
            return np.zeros((0, 4, 4))
        local = self._lattice.poses(poses[self._rng.choice(len(poses), count, p=worth / worth.sum())])
        eyes, forward = local[:, :, 3].astype(np.float64), local[:, :, 2]
        distances = np.clip(-(eyes * forward).sum(1, keepdims=True), *self._distances)
        if self._fit > self._distances[1]:  # it faces a part of the surface, and not the middle
            distances = np.full((count, 1), np.mean(self._distances))
        aims = eyes + distances * forward
        moved = eyes + _JITTER * distances * self._rng.normal(size=(count, 3))
        return self._poses(self._levelled(moved), aims)

    def _facing_target(self, eyes: np.ndarray) -> np.ndarray:
        eyes = self._levelled(eyes)
        anchors = self._some_anchors(len(eyes))
        return self._poses(eyes, self._aims(anchors, np.linalg.norm(eyes - anchors, axis=1)))

    def _some_anchors(self, count: int) -> np.ndarray:
        return self._anchors[self._rng.integers(len(self._anchors), size=count)]

    def _aims(self, anchors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """The less of the target a view takes in, the more it turns from the middle to what is missing."""
        if self._fit > self._distances[1]:
            return anchors
        return anchors * (1 - distances / self._fit).clip(0, 1)[:, None]

    def _levelled(self, eyes: np.ndarray) -> np.ndarray:
        return np.c_[eyes[:, :2], eyes[:, 2].clip(self._lowest, self._highest)]

    def _poses(self, eyes: np.ndarray, aims: np.ndarray) -> np.ndarray:
        distances, (near, far) = np.linalg.norm(eyes - aims, axis=1), self._distances
        if self._bounds.distances_m is None:  # the usual distances are no bound, but the sensor's range is
            camera = self._query.camera
            near, far = np.array([camera.min_depth_m, camera.max_depth_m]) / self._lattice.unit_m
        kept = (distances > max(near * (1 - 1e-6), 1e-6)) & (distances <= far * (1 + 1e-6))
        kept &= self._bounds.allow(self._lattice.world_points(eyes), self._query.up)
        return world_poses(self._lattice, eyes[kept], aims[kept])


def world_poses(lattice: Lattice, eyes: np.ndarray, aims: np.ndarray) -> np.ndarray:
    """(n, 4, 4) upright world-from-camera poses, from (n, 3) points of the lattice's frame."""
    poses = facing(eyes, aims)
    poses[:, :3, :3] = lattice.world_from_lattice @ poses[:, :3, :3]
    poses[:, :3, 3] = lattice.world_points(eyes)
    return poses


def _fitting_distance(camera: Camera) -> float:
    return _RADIUS / math.sin(math.atan(min(camera.width / camera.fx, camera.height / camera.fy) / 2))


def _distances(query: Query, bounds: Bounds, fit: float) -> tuple[float, float]:
    """The nearest and farthest that a pose is usually put from the point that it faces."""
    camera, unit_m = query.camera, query.target.diagonal_m
    blind, reach = camera.min_depth_m / unit_m, camera.max_depth_m / unit_m
    if bounds.distances_m:
        near, far = max(bounds.distances_m[0] / unit_m, blind), min(bounds.distances_m[1] / unit_m, reach)
        if near > far:
            raise InvalidInput(
                f"distances_m: {bounds.distances_m} lie outside the camera's range, "
                f"{camera.min_depth_m:g} to {camera.max_depth_m:g} m"
            )
        return near, far
    # From farther than this, neighbouring pixels lie more than two tolerances apart.
    tolerance = DEFAULT_TOLERANCE if query.tolerance_m is None else query.tolerance_m / unit_m
    sharp = 2 * tolerance / math.sqrt(camera.pixel_solid_angle)
    near = min(_NEAREST * fit, _IN_RANGE[0] * reach, _NEAREST * sharp)
    far = min(_FARTHEST * fit, _IN_RANGE[1] * reach, sharp)
    # The near side of the target has to clear the blind zone too.
    least = min(_PAST_BLIND_ZONE * blind + _RADIUS * (fit <= far), (blind + reach) / 2)
    return max(near, least, 1e-3), min(max(far, least * _FARTHEST, 1e-3), reach)


def _heights(query: Query, forecast: Forecast, bounds: Bounds) -> tuple[float, float]:
    lattice = forecast.lattice
    lowest, highest = (
        np.array([bounds.floor_m, bounds.ceiling_m]) - lattice.center @ query.up
    ) / lattice.unit_m
    if math.isinf(lowest):
        poses = [query.world_from_current, *(record.world_from_sensor for record in query.records)]
        visited = lattice.points(np.array(poses)[:, :3, 3])[:, 2].min()
        # There may be a floor that was not seen, unless a camera has been under the box.
        bottom = -forecast.floor.plane[3] if forecast.floor else low_level(lattice)
        if forecast.floor or visited > bottom:
            lowest = min(bottom + (query.clearance_m or 0) / lattice.unit_m, highest)
    return lowest, highest
