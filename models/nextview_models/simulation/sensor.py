"""What a real robot would report: noisy depth, a drifting pose, a loose box and a tilted up vector."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_models.mapping.box import Box
from nextview_models.mapping.records import Record, cloud_record, depth_record
from nextview_models.simulation.scene import Scene
from nextview_models.simulation.shapes.solids import bounds, pick, turned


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

    def read(
        self, rng: np.random.Generator, scene: Scene, world_from_camera: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A depth image, and the pose that the robot believes it was taken from."""
        camera = scene.camera
        true = scene.tracer.depth(camera, world_from_camera)
        beyond = np.isinf(true) | (true > camera.max_depth_m)
        depth = true * (1 + np.float32(self.noise) * rng.standard_normal(true.shape, np.float32))
        lost = (rng.random(true.shape, np.float32) < self.dropout) | (true < camera.min_depth_m)
        if self.holes:
            patches = rng.random((true.shape[0] // 6 + 1, true.shape[1] // 6 + 1)) < self.holes
            lost |= patches.repeat(6, 0).repeat(6, 1)[: true.shape[0], : true.shape[1]]
        if np.isfinite(self.steepest):
            slope = np.hypot(*np.gradient(np.log(np.where(beyond, np.float32(1e4), true)))) * camera.fx
            lost |= slope > self.steepest
        depth[beyond] = self.sky
        depth[lost] = 0
        believed = world_from_camera.copy()
        if self.pose_error:
            believed[:3, :3] @= Rotation.from_rotvec(rng.normal(0, self.pose_error / 2, 3)).as_matrix()
            believed[:3, 3] += rng.normal(0, self.pose_error * scene.size_m, 3)
        return depth, believed

    def record(self, rng: np.random.Generator, scene: Scene, world_from_camera: np.ndarray) -> Record:
        depth, believed = self.read(rng, scene, world_from_camera)
        if not self.as_cloud:
            return depth_record(depth, believed, scene.camera)
        read = np.isfinite(depth) & (depth > 0)
        return cloud_record(scene.camera.rays()[read] * depth[read, None], believed)


def random_sensor(rng: np.random.Generator) -> Sensor:
    rough, sparse = rng.random() < 0.3, rng.random() < 0.08
    return Sensor(
        noise=float(np.exp(rng.uniform(np.log(0.0007), np.log(0.02 if rough else 0.004)))),
        dropout=1 - np.exp(rng.uniform(np.log(0.01), np.log(0.4))) if sparse else rng.uniform(0, 0.04),
        holes=pick(rng, 0, rng.uniform(0, 0.12)) if rough else 0.0,
        steepest=pick(rng, np.inf, rng.uniform(3, 12)) if rough else np.inf,
        sky=0.0 if rng.random() < 0.55 else np.inf,
        pose_error=rng.uniform(0, 0.016) if rough else 0.0,
        as_cloud=rng.random() < (0.5 if sparse else 0.02),
    )


def loose_box(rng: np.random.Generator, scene: Scene, looseness: float = 0.2, yaw: float = 0.0) -> Box:
    """A detector's box: each side up to `looseness` too long, off centre, and turned by `yaw` about +Z."""
    low, high = bounds(turned(scene.target, "z", -yaw))
    tight = high - low
    extents = np.maximum(tight, rng.uniform(0.03, 0.1) * tight.max()) * (
        1 + rng.uniform(0.05, 1, 3) * looseness
    )
    center = (low + high) / 2 + rng.uniform(-1, 1, 3) * tight * looseness**2 * 0.45
    world_from_box = Rotation.from_euler("z", yaw).as_matrix()
    return Box(world_from_box @ center, extents, world_from_box)


def random_box(rng: np.random.Generator, scene: Scene) -> Box:
    yaw = pick(rng, *[0.0] * 6, rng.normal(0, 0.08), rng.uniform(0, np.pi))
    box = loose_box(rng, scene, pick(rng, 0.05, 0.2, 0.2, 0.2, 0.25, 0.25, rng.uniform(0.2, 0.7)), yaw)
    if rng.random() < 0.12:
        # People often draw a box up from the floor, or shift it without making it larger.
        lifted = np.array([*box.center[:2], box.extents[2] / 2])
        center = pick(rng, lifted, box.center + rng.normal(0, 0.04, 3) * box.extents)
        return Box(center, box.extents, box.world_from_box)
    return box


def random_up(rng: np.random.Generator) -> np.ndarray:
    up = np.array([*rng.normal(0, pick(rng, *[0.0] * 8, 0.02, 0.1), 2), 1.0])
    return up / np.linalg.norm(up)
