"""What a real robot would report: noisy depth, rough masks and a drifting pose."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.records import Record, cloud_record, depth_record, depth_view
from nextview_models.simulation.scene import Scene
from nextview_models.simulation.setups import Setup
from nextview_models.simulation.shapes.solids import pick

TARGET_LABEL = 1
_DETAIL_PX = 144  # the side of the finer image that a client sends of the middle of a large one
_HOLE_PX = 6
_LIDAR_AZIMUTHS, _LIDAR_RISE = 720, 0.45  # readings a turn, and the radians above and below the horizon
_CLUTTERED = (Setup.CROWD, Setup.BIN, Setup.SHELF, Setup.ROOM)


@dataclass(frozen=True)
class Sensor:
    """The defaults are a good depth camera with good tracking."""

    noise: float = 0.002  # standard deviation, as a share of the depth
    dropout: float = 0.02  # the share of pixels with no reading; near 1 for sparse points
    holes: float = 0.0  # the share of the image lost in patches, as to dark or shiny surface
    steepest: float = np.inf  # no reading where the surface slopes more than this; also at edges
    sky: float = 0.0  # what is sent where nothing is in range: 0 or +inf
    pose_error: float = 0.0  # standard deviation, in diagonals and in radians
    as_cloud: bool = False
    labelled: float = 0.0  # the share of frames that come with a mask of the target
    beams: int = 0  # of a level 360 degree LiDAR, in place of the scene's camera

    def read(
        self, rng: np.random.Generator, scene: Scene, world_from_camera: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A depth image, and the pose that the robot believes it was taken from."""
        depth, _ = self._image(rng, scene, scene.camera, world_from_camera, masked=False)
        return depth, self._believed(rng, scene, world_from_camera)

    def record(self, rng: np.random.Generator, scene: Scene, world_from_camera: np.ndarray) -> Record:
        if self.beams:
            points, on_target = self.sweep(scene, world_from_camera[:3, 3])
            points *= 1 + self.noise * rng.standard_normal((len(points), 1))
            level = np.eye(4)
            level[:3, 3] = world_from_camera[:3, 3]
            return cloud_record(
                points, self._believed(rng, scene, level), _labels(on_target, self.labelled > 0)
            )
        camera, masked = scene.camera, self.labelled > 0 and rng.random() < self.labelled
        depth, labels = self._image(rng, scene, camera, world_from_camera, masked)
        believed, detail = self._believed(rng, scene, world_from_camera), None
        if self.as_cloud:
            read = np.isfinite(depth) & (depth > 0)
            points = camera.rays()[read] * depth[read, None]
            return cloud_record(points, believed, None if labels is None else labels[read])
        if camera.stride > 1:
            fine = _middle_of(camera.resampled(camera.stride // 2))
            fine_depth, fine_labels = self._image(rng, scene, fine, world_from_camera, masked)
            detail = depth_view(fine_depth, fine, fine_labels)
        return depth_record(depth, believed, camera, labels, detail)

    def sweep(self, scene: Scene, eye: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A LiDAR's true points, (n, 3) from `eye` along the world's axes, and which are the target's."""
        turn = np.linspace(0, 2 * np.pi, _LIDAR_AZIMUTHS, endpoint=False)
        azimuth, rise = (a.ravel() for a in np.meshgrid(turn, np.linspace(-1, 1, self.beams) * _LIDAR_RISE))
        rays = np.stack([np.cos(azimuth) * np.cos(rise), np.sin(azimuth) * np.cos(rise), np.sin(rise)], -1)
        hits = scene.tracer.trace(eye, rays)
        kept = np.isfinite(hits.reach) & ~scene.blindness.loses(eye, rays, hits)
        return rays[kept] * hits.reach[kept, None], hits.on_target[kept]

    def _image(
        self,
        rng: np.random.Generator,
        scene: Scene,
        camera: Camera,
        world_from_camera: np.ndarray,
        masked: bool,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        eye, shape = world_from_camera[:3, 3], (camera.height, camera.width)
        rays = camera.rays().reshape(-1, 3) @ world_from_camera[:3, :3].T.astype(np.float32)
        hits = scene.tracer.trace(eye, rays)
        true = hits.reach.reshape(shape)
        beyond = np.isinf(true) | (true > camera.max_depth_m)
        depth = true * (1 + np.float32(self.noise) * rng.standard_normal(shape, np.float32))
        lost = (rng.random(shape, np.float32) < self.dropout) | (true < camera.min_depth_m)
        lost |= scene.blindness.loses(eye, rays, hits).reshape(shape) & ~beyond
        if self.holes:
            patches = rng.random((shape[0] // _HOLE_PX + 1, shape[1] // _HOLE_PX + 1)) < self.holes
            lost |= patches.repeat(_HOLE_PX, 0).repeat(_HOLE_PX, 1)[: shape[0], : shape[1]]
        if np.isfinite(self.steepest):
            slope = np.hypot(*np.gradient(np.log(np.where(beyond, np.float32(1e4), true)))) * camera.fx
            lost |= slope > self.steepest
        depth[beyond] = self.sky
        depth[lost] = 0
        mask = hits.on_target.reshape(shape)
        if masked and rng.random() < 1 / camera.stride + 0.2:
            mask = pick(rng, ndimage.maximum_filter, ndimage.minimum_filter)(mask, 3)
        return depth, _labels(mask, masked)

    def _believed(self, rng: np.random.Generator, scene: Scene, world_from_sensor: np.ndarray) -> np.ndarray:
        believed = world_from_sensor.copy()
        if self.pose_error:
            believed[:3, :3] @= Rotation.from_rotvec(rng.normal(0, self.pose_error / 2, 3)).as_matrix()
            believed[:3, 3] += rng.normal(0, self.pose_error * scene.size_m, 3)
        return believed


def random_sensor(rng: np.random.Generator, scene: Scene) -> Sensor:
    rough, sparse = rng.random() < 0.22, rng.random() < 0.05
    # Errors grow with the range, so a robot that keeps far from a small target needs a better sensor.
    standoff = max(np.median(np.linalg.norm(scene.poses[:, :3, 3], axis=1)) / scene.size_m / 2, 1)
    lidar = scene.setup in (Setup.OPEN, Setup.ROOM, Setup.STRUCTURE) and rng.random() < 0.04
    return Sensor(
        noise=float(np.exp(rng.uniform(np.log(0.0007), np.log(max(0.02 * rough / standoff, 0.0045))))),
        dropout=1 - np.exp(rng.uniform(np.log(0.01), np.log(0.4))) if sparse else rng.uniform(0, 0.04),
        holes=pick(rng, 0, rng.uniform(0, 0.12)) if rough else 0.0,
        steepest=pick(rng, np.inf, rng.uniform(3, 12)) if rough else np.inf,
        sky=0.0 if rng.random() < 0.55 else np.inf,
        pose_error=rng.uniform(0, 0.016 / standoff) if rough else 0.0,
        as_cloud=rng.random() < (0.5 if sparse else 0.02),
        labelled=pick(rng, 1, 1, 0.7) * (rng.random() < (0.5 if scene.setup in _CLUTTERED else 0.1)),
        beams=pick(rng, 16, 32, 64) if lidar else 0,
    )


def _labels(on_target: np.ndarray, wanted: bool) -> np.ndarray | None:
    return on_target * np.int32(TARGET_LABEL) if wanted else None


def _middle_of(camera: Camera) -> Camera:
    width, height = min(camera.width, _DETAIL_PX), min(camera.height, _DETAIL_PX)
    cx, cy = camera.cx - (camera.width - width) // 2, camera.cy - (camera.height - height) // 2
    return replace(camera, width=width, height=height, cx=cx, cy=cy)
