"""Blocks on a floor, each with its number as its label."""

import numpy as np

from nextview_client import Intrinsics, Target
from nextview_models.mapping.camera import Camera, facing
from nextview_models.simulation.shapes.solids import block
from nextview_models.simulation.tracing import Tracer

CAMERA = Intrinsics(160, 120, 130.0, 130.0, 79.5, 59.5)
FLOOR = ((-200, -200, -1), (200, 200, 0))
CRATE = ((-0.2, -0.15, 0), (0.2, 0.15, 0.3))


def target_of(corners, label=None):
    low, high = np.array(corners, float)
    return Target((low + high) / 2, 1.1 * (high - low), label=label)


def corners_of(target):
    half = np.abs(target.rotation) @ target.extents / 2
    return np.array([target.center - half, target.center + half])


def looking(eye, at=(0, 0, 0.15)):
    return facing(np.array([eye], float), np.array(at, float))[0]


def orbit(count, height=0.8, radius=1.0):
    turns = np.arange(count) * 2 * np.pi / count + 0.4
    return [looking((radius * np.cos(turn), radius * np.sin(turn), height)) for turn in turns]


class World:
    def __init__(self, *boxes, camera=CAMERA, sky=np.inf):
        self.boxes, self.camera, self._sky = np.array(boxes, float), camera, sky
        self._tracer = Tracer(
            *(block(np.subtract(high, low), np.mean([low, high], 0)) for low, high in (FLOOR, *boxes))
        )

    def image(self, pose):
        """Depth and labels."""
        camera = Camera(**vars(self.camera))
        depth = self._tracer.depth(camera, pose)
        points = camera.rays() * np.minimum(depth, 1e6)[..., None] @ pose[:3, :3].T + pose[:3, 3]
        labels = np.zeros(depth.shape, int)
        for number, (low, high) in enumerate(self.boxes, 1):
            labels[((points > low - 1e-4) & (points < high + 1e-4)).all(2)] = number
        return np.where(np.isinf(depth), self._sky, depth), labels

    def show(self, scene, poses, labelled=False):
        for pose in poses:
            depth, labels = self.image(pose)
            scene.observe(depth, pose, self.camera, labels=labels if labelled else None)
        return scene

    def distances(self, points):
        """(n,) to the nearest block or the floor; 0 inside one."""
        boxes = np.array([FLOOR, *self.boxes])[:, :, None]
        return np.linalg.norm(points - np.clip(points, boxes[:, 0], boxes[:, 1]), axis=2).min(0)
