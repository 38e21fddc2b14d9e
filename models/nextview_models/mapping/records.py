"""An observation, reduced once to small pinhole depth images in its sensor's frame."""

import itertools
import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from nextview_models.mapping.camera import Camera

_FACE_PIXELS = 140
_WIDEST_TANGENT = 1.5
_SPARSE_BELOW = 0.3

# sensor-from-face rotations of a cube map: +z, -z, +x, -x, +y, -y.
_CUBE_FACES = np.array(
    [
        [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
        [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
        [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
        [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
        [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    ],
    np.float64,
)


@dataclass(frozen=True, eq=False)
class DepthView:
    """Both images are float32 metres along z, with 0 for no reading and +inf for nothing in range."""

    camera: Camera
    sensor_from_camera: np.ndarray  # (3, 3) rotation
    depth_m: np.ndarray  # where surface was seen
    clear_m: np.ndarray  # how far space is taken to be free: depth_m, with the gaps of a sparse image closed
    spacing_px: float  # the usual distance between readings; 1 in a dense image


@dataclass(frozen=True, eq=False)
class Record:
    """Immutable. A cached map remembers the serial numbers of the records that it holds."""

    world_from_sensor: np.ndarray  # (4, 4) float64
    views: tuple[DepthView, ...]
    camera: Camera | None  # None for a point cloud
    serial: int = field(default_factory=itertools.count().__next__, init=False)

    @property
    def nbytes(self) -> int:
        return sum(v.depth_m.nbytes * (1 if v.clear_m is v.depth_m else 2) for v in self.views)

    def moved(self, world_from_sensor: np.ndarray) -> "Record":
        return replace(self, world_from_sensor=world_from_sensor)


def depth_record(depth_m: np.ndarray, world_from_camera: np.ndarray, camera: Camera) -> Record:
    """`depth_m` is already thinned to about 160x120. NaN, or nearer than the range, is no reading."""
    depth = np.where(depth_m >= camera.min_depth_m, depth_m, 0).astype(np.float32, copy=False)
    depth[depth > camera.max_depth_m] = np.inf
    return Record(world_from_camera, (_view(depth, camera, _CUBE_FACES[0]),), camera)


def cloud_record(points_m: np.ndarray, world_from_sensor: np.ndarray) -> Record:
    """Z-buffers (n, 3) points of the sensor's frame into one pinhole view if they fit, or else a cube map."""
    points = points_m[np.isfinite(points_m).all(1) & points_m.any(1)].astype(np.float64)
    if not len(points):
        return Record(world_from_sensor, (), None)
    faces = np.argmax(points @ _CUBE_FACES[:, :, 2].T, axis=1)
    main = _CUBE_FACES[np.bincount(faces).argmax()]
    local = points @ main
    if (np.abs(local[:, :2]).max(1) < _WIDEST_TANGENT * local[:, 2]).all():
        return Record(world_from_sensor, (_splat(local, main),), None)
    views = (_splat(points[faces == i] @ _CUBE_FACES[i], _CUBE_FACES[i]) for i in np.unique(faces))
    return Record(world_from_sensor, tuple(views), None)


def _splat(points: np.ndarray, sensor_from_camera: np.ndarray) -> DepthView:
    tangents = points[:, :2] / points[:, 2:]
    low, span = tangents.min(0), np.maximum(np.ptp(tangents, axis=0), 0.3)
    focal = _FACE_PIXELS / math.sqrt(span.prod())
    width, height = np.rint(span * focal).astype(int) + 1
    u, v = np.rint((tangents - low) * focal).astype(int).T
    depth = np.full((height, width), np.inf, np.float32)
    np.minimum.at(depth, (v, u), points[:, 2].astype(np.float32))
    depth[np.isinf(depth)] = 0
    camera = Camera(int(width), int(height), focal, focal, -low[0] * focal, -low[1] * focal)
    return _view(depth, camera, sensor_from_camera)


def _view(depth: np.ndarray, camera: Camera, sensor_from_camera: np.ndarray) -> DepthView:
    read = depth > 0
    count = np.count_nonzero(read)
    # Judged by neighbours, not by the share of pixels: a dense object against an unread sky is not sparse.
    if not count or np.count_nonzero(read[1:, 1:] & read[:-1, :-1]) >= _SPARSE_BELOW * count:
        return DepthView(camera, sensor_from_camera, depth, depth, 1.0)
    covered = np.count_nonzero(ndimage.maximum_filter(read, 11))
    spacing = min(math.sqrt(covered / count), 8.0)
    nearest = ndimage.minimum_filter(np.where(read, depth, np.inf), 2 * math.ceil(0.6 * spacing) + 1)
    clear = np.where(read, depth, np.where(np.isinf(nearest), 0, nearest))
    return DepthView(camera, sensor_from_camera, depth, clear, spacing)
