"""Scenes of boxes with exact depth, for tests that need walls, shelves or neighbours."""

import numpy as np

from nextview_client import Intrinsics, Target
from nextview_models.mapping.camera import Camera, facing
from nextview_models.simulation.shapes.solids import block, bounds, union
from nextview_models.simulation.tracing import Tracer

CAMERA = Intrinsics(width=160, height=120, fx=125.0, fy=125.0, cx=79.5, cy=59.5)
CARTON = block([0.36, 0.28, 0.32], [0, 0, 0.16])
MIDDLE = np.array([0, 0, 0.16])
GROUND = block([200, 200, 0.2], [0, 0, -0.1])
HALL = block([8, 7, 3], [0, 0, 1.5])


def box_around(thing, **more):
    low, high = bounds(thing)
    return Target((low + high) / 2, (high - low) * 1.12, **more)


def aimed(eye, at=MIDDLE):
    return facing(np.array([eye], float), np.array(at, float))[0]


def around(degrees, radius=1.1, height=0.7):
    return np.array([aimed([radius * np.cos(a), radius * np.sin(a), height]) for a in np.radians(degrees)])


class Stage:
    """The first thing is the target."""

    def __init__(self, target, *others):
        self._tracer = Tracer(target, union(others) if others else np.zeros((0, 3, 3)))

    def shoot(self, pose, camera=CAMERA):
        """Depth with +inf for the sky, the target's pixels, and each pixel's point in the world."""
        rays = Camera(**vars(camera)).rays() @ pose[:3, :3].T
        depth, hit = (a.reshape(rays.shape[:2]) for a in self._tracer.cast(pose[:3, 3], rays.reshape(-1, 3)))
        return depth, hit, pose[:3, 3] + rays * np.nan_to_num(depth, posinf=0)[..., None]

    def show(self, scene, poses, camera=CAMERA):
        for pose in poses:
            scene.observe(self.shoot(pose, camera)[0], pose, camera)
