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
BODY = -1  # the label of the robot's own body
# A mask is a few pixels off, so readings this near to the body, and about as deep, are the body's too.
_BODY_WINDOW_PX, _BODY_DEPTH_RATIO = 5, 1.15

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
    labels: np.ndarray | None = None  # int32: the object in each pixel. The body's pixels hold no reading

    @property
    def nbytes(self) -> int:
        images = {id(image): image for image in (self.depth_m, self.clear_m, self.labels)}
        return sum(image.nbytes for image in images.values() if image is not None)


@dataclass(frozen=True, eq=False)
class Record:
    """Immutable. A cached map remembers the serial numbers of the records that it holds."""

    world_from_sensor: np.ndarray  # (4, 4) float64
    views: tuple[DepthView, ...]
    camera: Camera | None  # None for a point cloud
    detail: DepthView | None = None  # the middle of the image again, with finer pixels
    serial: int = field(default_factory=itertools.count().__next__, init=False)

    @property
    def nbytes(self) -> int:
        return sum(view.nbytes for view in (*self.views, self.detail) if view)

    @property
    def thinned_nbytes(self) -> int:
        """Without its labels and its detail."""
        return sum(view.nbytes - (0 if view.labels is None else view.labels.nbytes) for view in self.views)

    def moved(self, world_from_sensor: np.ndarray) -> "Record":
        return replace(self, world_from_sensor=world_from_sensor)


def depth_record(
    depth_m: np.ndarray,
    world_from_camera: np.ndarray,
    camera: Camera,
    labels: np.ndarray | None = None,
    detail: DepthView | None = None,
) -> Record:
    """`depth_m` is already thinned to about 160x120."""
    return Record(world_from_camera, (depth_view(depth_m, camera, labels),), camera, detail)


def depth_view(depth_m: np.ndarray, camera: Camera, labels: np.ndarray | None = None) -> DepthView:
    """NaN, a reading nearer than the range, and the robot's own body are no reading."""
    depth = np.where(depth_m >= camera.min_depth_m, depth_m, 0).astype(np.float32, copy=False)
    depth[depth > camera.max_depth_m] = np.inf
    if labels is not None and (body := labels == BODY).any():
        body_m = ndimage.minimum_filter(np.where(body & (depth > 0), depth, np.inf), _BODY_WINDOW_PX)
        body |= (depth < _BODY_DEPTH_RATIO * body_m) & (depth > body_m / _BODY_DEPTH_RATIO) & (labels <= 0)
        depth[body], labels = 0, np.where(body, np.int32(BODY), labels)
    return _view(depth, camera, _CUBE_FACES[0], labels)


def cloud_record(
    points_m: np.ndarray, world_from_sensor: np.ndarray, labels: np.ndarray | None = None
) -> Record:
    """Z-buffers (n, 3) points of the sensor's frame into one pinhole view if they fit, or else a cube map."""
    kept = np.isfinite(points_m).all(1) & points_m.any(1) & (labels is None or labels != BODY)
    points, labels = points_m[kept].astype(np.float64), None if labels is None else labels[kept]
    if not len(points):
        return Record(world_from_sensor, (), None)
    faces = np.argmax(points @ _CUBE_FACES[:, :, 2].T, axis=1)
    main = np.bincount(faces).argmax()
    local = points @ _CUBE_FACES[main]
    if (np.abs(local[:, :2]).max(1) < _WIDEST_TANGENT * local[:, 2]).all():
        faces[:] = main
    views = [
        _splat(
            points[faces == i] @ _CUBE_FACES[i],
            _CUBE_FACES[i],
            None if labels is None else labels[faces == i],
        )
        for i in np.unique(faces)
    ]
    return Record(world_from_sensor, tuple(views), None)


def _splat(points: np.ndarray, sensor_from_camera: np.ndarray, labels: np.ndarray | None) -> DepthView:
    tangents = points[:, :2] / points[:, 2:]
    low, span = tangents.min(0), np.maximum(np.ptp(tangents, axis=0), 0.3)
    focal = _FACE_PIXELS / math.sqrt(span.prod())
    width, height = np.rint(span * focal).astype(int) + 1
    u, v = np.rint((tangents - low) * focal).astype(int).T
    depth = np.full((height, width), np.inf, np.float32)
    np.minimum.at(depth, (v, u), points[:, 2].astype(np.float32))
    depth[np.isinf(depth)] = 0
    camera = Camera(int(width), int(height), focal, focal, -low[0] * focal, -low[1] * focal)
    if labels is None:
        return _view(depth, camera, sensor_from_camera, None)
    nearest, image = depth[v, u] == points[:, 2].astype(np.float32), np.zeros(depth.shape, np.int32)
    image[v[nearest], u[nearest]] = labels[nearest]
    return _view(depth, camera, sensor_from_camera, image)


def _view(
    depth: np.ndarray, camera: Camera, sensor_from_camera: np.ndarray, labels: np.ndarray | None
) -> DepthView:
    read = depth > 0
    count = np.count_nonzero(read)
    # Judged by neighbours, not by the share of pixels: a dense object against an unread sky is not sparse.
    if not count or np.count_nonzero(read[1:, 1:] & read[:-1, :-1]) >= _SPARSE_BELOW * count:
        return DepthView(camera, sensor_from_camera, depth, depth, 1.0, labels)
    covered = np.count_nonzero(ndimage.maximum_filter(read, 11))
    spacing = min(math.sqrt(covered / count), 8.0)
    nearest = ndimage.minimum_filter(np.where(read, depth, np.inf), 2 * math.ceil(0.6 * spacing) + 1)
    clear = np.where(read, depth, np.where(np.isinf(nearest), 0, nearest))
    return DepthView(camera, sensor_from_camera, depth, clear, spacing, labels)
