"""A simulated scene with its poses and the oracle's distances: all that is stored for training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_models.mapping.camera import Camera
from nextview_models.simulation import oracle
from nextview_models.simulation.shapes import random_shape
from nextview_models.simulation.shapes.solids import bounds, grounded, pick
from nextview_models.simulation.surroundings import random_surroundings
from nextview_models.simulation.tracing import Tracer
from nextview_models.simulation.viewpoints import TRAINING_MIX, Family, draw_poses

_IMAGE_SIZES = [(160, 120)] * 5 + [
    (128, 96),
    (183, 103),
    (170, 96),
    (140, 140),
    (120, 160),
    (96, 72),
    (212, 120),
]
_AXES = np.vstack([np.eye(3), -np.eye(3)])


@dataclass(frozen=True, eq=False)
class Scene:
    """In metres, with +Z up. The target stands on z = 0 over the origin."""

    target: np.ndarray  # (T, 3, 3) float32 triangles
    surroundings: np.ndarray  # (T', 3, 3)
    samples: np.ndarray  # (S, 3) the target's outer surface
    camera: Camera
    poses: np.ndarray  # (P, 4, 4) float64 world-from-camera, clear of obstacles
    family: np.ndarray  # (P,) Family
    distances: np.ndarray  # (P, S) float16, in diagonals of the target

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self.target, self.surroundings)

    @cached_property
    def _surroundings_tracer(self) -> Tracer:
        return Tracer(self.surroundings)

    def unblocked(self, points: np.ndarray, eyes: np.ndarray) -> np.ndarray:
        """(K, N): whether the line from each point to each eye is clear of everything but the target."""
        origins = np.tile(eyes, (len(points), 1))
        reach, _ = self._surroundings_tracer.cast(origins, np.repeat(points, len(eyes), axis=0) - origins)
        return reach.reshape(len(points), -1) > 0.97

    @cached_property
    def size_m(self) -> float:
        low, high = bounds(self.target)
        return float(np.linalg.norm(high - low))

    @cached_property
    def squared(self) -> np.ndarray:
        """(P, S) float32 squared distances, in squared diagonals: 1 where a view sees nothing."""
        return np.maximum(self.distances.astype(np.float32) ** 2, 1e-8)

    def mirrored(self) -> "Scene":
        flip, flip4 = np.array([-1, 1, 1], np.float32), np.array([-1.0, 1, 1, 1])
        camera = replace(self.camera, cx=self.camera.width - 1 - self.camera.cx)
        poses = flip4[:, None] * self.poses * flip4
        return Scene(
            self.target * flip,
            self.surroundings * flip,
            self.samples * flip,
            camera,
            poses,
            self.family,
            self.distances,
        )


def random_scene(
    rng: np.random.Generator,
    shape: np.ndarray | None = None,
    poses: int = 96,
    mix: Mapping[Family, float] = TRAINING_MIX,
) -> Scene:
    """A scene around `shape` ((T, 3, 3) triangles with +Z up, in any unit), or around a procedural one."""
    for _ in range(20):
        scene = _attempt(rng, random_shape(rng) if shape is None else grounded(shape), poses, mix)
        if scene is not None:
            return scene
    raise InvalidInput("the mesh has too little surface that a camera could see")


def _attempt(
    rng: np.random.Generator, target: np.ndarray, count: int, mix: Mapping[Family, float]
) -> Scene | None:
    box = np.array(bounds(target))
    around = random_surroundings(rng, box[1] - box[0])
    samples = oracle.outer_samples(rng, target, around.support, around.lowest_camera)
    if len(samples) < 200:
        return None
    tracer, camera = Tracer(target, around.triangles), _random_camera(rng)
    family = rng.choice(list(mix), 2 * count, p=np.array(list(mix.values())) / sum(mix.values()))
    poses = draw_poses(rng, family, box.mean(0), around.lowest_camera)
    # A camera is in the open if nothing is close along any axis, and it is not boxed in.
    gaps = tracer.cast(np.repeat(poses[:, :3, 3], 6, axis=0), np.tile(_AXES, (len(poses), 1)))[0].reshape(
        -1, 6
    )
    kept = np.flatnonzero((gaps.min(1) > 0.04) & (gaps.max(1) > 1.2))[:count]
    distances = oracle.view_distances(tracer, camera, poses[kept], samples, box)
    if len(kept) < count or ((distances < 0.02).mean(1) > 0.08).mean() < 0.15:
        return None
    size = float(np.exp(rng.uniform(np.log(0.03), np.log(3))))
    poses[:, :3, 3] *= size
    return Scene(
        (target * size).astype(np.float32),
        (around.triangles * size).astype(np.float32),
        samples * np.float32(size),
        replace(camera, min_depth_m=camera.min_depth_m * size, max_depth_m=camera.max_depth_m * size),
        poses[kept],
        family[kept].astype(np.uint8),
        distances.astype(np.float16),
    )


def _random_camera(rng: np.random.Generator) -> Camera:
    width, height = pick(rng, *_IMAGE_SIZES)
    field = np.radians(np.clip(rng.normal(66, pick(rng, 6, 22)), 35, 115))
    focal = float(max(width, height) / 2 / np.tan(field / 2))
    cx, cy = (np.array([width, height]) - 1) / 2 + rng.normal(0, 1.5, 2)
    near = rng.uniform(0.2, 0.8) if rng.random() < 0.1 else 0.0
    far = rng.uniform(1.5, 5) if rng.random() < 0.15 else np.inf
    return Camera(width, height, focal, focal * rng.uniform(0.99, 1.01), float(cx), float(cy), near, far)
