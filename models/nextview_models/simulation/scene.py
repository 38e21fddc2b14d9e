"""A simulated scene with its poses and the oracle's distances: all that is stored for training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_models.mapping.camera import Camera
from nextview_models.simulation import oracle
from nextview_models.simulation.blindness import SEES_ALL, Blindness, random_dark_spots
from nextview_models.simulation.rigs import random_rig, rig_poses
from nextview_models.simulation.setups import TRAINING_SETUPS, Setup, place
from nextview_models.simulation.shapes import random_shape
from nextview_models.simulation.shapes.solids import bounds, grounded
from nextview_models.simulation.tracing import Tracer
from nextview_models.simulation.viewpoints import TRAINING_MIX, Family

QUICK_RAY_SPACING = 0.016  # exact distances from a large image take ten times as long
_FEWEST_SAMPLES = 200
_DARK_SHARE = 0.15  # of training scenes
_USEFUL_POSES = 0.15  # the least share of a scene's poses that show the target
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
    setup: Setup = Setup.OPEN
    blindness: Blindness = SEES_ALL
    distances_if_lit: np.ndarray | None = None  # with dark spots: what `distances` would be without them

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

    @property
    def in_sight(self) -> np.ndarray:
        """(P, S) distances to the surface that each view looks at, whether or not it returns depth."""
        return self.distances if self.distances_if_lit is None else self.distances_if_lit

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
            self.setup,
            self.blindness.scaled((-1, 1, 1)),
            self.distances_if_lit,
        )

    def emptied(self) -> "Scene":
        """The same place with the target taken out of sight. Only its images mean anything."""
        return replace(self, target=self.target[:1] - np.array([0, 0, 1e3 * self.size_m], np.float32))


def random_scene(
    rng: np.random.Generator,
    shape: np.ndarray | None = None,
    poses: int = 96,
    mix: Mapping[Family, float] = TRAINING_MIX,
    setup: Setup = Setup.OPEN,
    dark: bool = False,
    ray_spacing: float = 0.0,
) -> Scene:
    """A scene around `shape` ((T, 3, 3) triangles with +Z up, in any unit), or around a procedural one.

    With `dark`, part of the target returns no depth. `ray_spacing` is as in `oracle.view_distances`.
    """
    for _ in range(20):
        target = random_shape(rng) if shape is None else grounded(shape)
        if scene := _attempt(rng, target, poses, mix, setup, dark, ray_spacing):
            return scene
    raise InvalidInput("the mesh has too little surface that a camera could see")


def training_scene(rng: np.random.Generator, shape: np.ndarray | None = None) -> Scene:
    """In a set-up drawn from TRAINING_SETUPS, or in the open if that one does not suit the shape."""
    setup = list(TRAINING_SETUPS)[rng.choice(len(TRAINING_SETUPS), p=list(TRAINING_SETUPS.values()))]
    try:
        return random_scene(
            rng, shape, setup=setup, dark=rng.random() < _DARK_SHARE, ray_spacing=QUICK_RAY_SPACING
        )
    except InvalidInput:
        return random_scene(rng, shape)


def _attempt(
    rng: np.random.Generator,
    target: np.ndarray,
    count: int,
    mix: Mapping[Family, float],
    setup: Setup,
    dark: bool,
    ray_spacing: float,
) -> Scene | None:
    target, around = place(rng, setup, target)
    box = np.array(bounds(target))
    samples = oracle.outer_samples(rng, target, around.support, around.lowest_camera)
    if len(samples) < _FEWEST_SAMPLES:
        return None
    tracer, rig = Tracer(target, around.triangles), random_rig(rng, setup)
    family = rng.choice(list(mix), 2 * count, p=np.array(list(mix.values())) / sum(mix.values()))
    poses = rig_poses(rng, setup, rig, family, box.mean(0), samples, around.lowest_camera)
    kept = np.flatnonzero(_is_in_the_open(tracer, poses[:, :3, 3]))[:count]
    if len(kept) < count:
        return None
    poses, blindness = poses[kept], Blindness(rig.grazing_cosine)
    distances = lit = oracle.view_distances(tracer, rig.camera, poses, samples, box, blindness, ray_spacing)
    if shows_target(lit, setup).mean() < _USEFUL_POSES:
        return None
    if dark:
        blindness = Blindness(rig.grazing_cosine, random_dark_spots(rng, samples))
        distances = oracle.view_distances(tracer, rig.camera, poses, samples, box, blindness, ray_spacing)
    size = float(np.exp(rng.uniform(*np.log((10, 50) if setup is Setup.STRUCTURE else (0.03, 3)))))
    poses[:, :3, 3] *= size
    near_m, far_m = rig.camera.min_depth_m * size, rig.camera.max_depth_m * size
    return Scene(
        (target * size).astype(np.float32),
        (around.triangles * size).astype(np.float32),
        samples * np.float32(size),
        replace(rig.camera, min_depth_m=near_m, max_depth_m=far_m),
        poses,
        family[kept].astype(np.uint8),
        distances.astype(np.float16),
        setup,
        blindness.scaled((size, size, size)),
        lit.astype(np.float16) if dark else None,
    )


def shows_target(distances: np.ndarray, setup: Setup) -> np.ndarray:
    """(P,) bool: which rows of (P, S) distances see enough of the target to have detected it."""
    return (distances < 0.02).mean(-1) > (0.03 if setup is Setup.STRUCTURE else 0.08)


def _is_in_the_open(tracer: Tracer, eyes: np.ndarray) -> np.ndarray:
    """(P,) bool: nothing is close along any axis, and the camera is not boxed in."""
    gaps = tracer.cast(np.repeat(eyes, 6, axis=0), np.tile(_AXES, (len(eyes), 1)))[0].reshape(-1, 6)
    return (gaps.min(1) > 0.04) & (gaps.max(1) > 1.2)
