"""Families of candidate poses around a target."""

import enum

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_models.mapping.camera import facing


class Family(enum.IntEnum):
    SHELL = 0  # facing the target from 0.8 to 2.1 diagonals
    ASKEW = 1  # the same shell, carelessly aimed
    WIDE = 2  # from 0.5 to 3.5 diagonals, rolled
    GROUND = 3  # one camera height, as on a wheeled robot
    FREE = 4  # looking anywhere
    NEARBY = 5  # a small step from a shell pose of the same table
    RASTER = 6  # a gantry's grid, looking down or across. Held out: no training scene has it


TRAINING_MIX = {
    Family.SHELL: 0.52,
    Family.ASKEW: 0.2,
    Family.WIDE: 0.1,
    Family.GROUND: 0.1,
    Family.FREE: 0.03,
    Family.NEARBY: 0.05,
}


def draw_poses(rng: np.random.Generator, family: np.ndarray, center: np.ndarray, lowest: float) -> np.ndarray:
    """(P, 4, 4) world-from-camera, one for each `family`, around a target of diagonal 1, above `lowest`."""
    count = len(family)
    wide, ground, free = family == Family.WIDE, family == Family.GROUND, family == Family.FREE
    rise = rng.uniform(-0.15 if lowest > 0 else -0.8, np.where(rng.random(count) < 0.5, 0.9, 1.0))
    rise[ground] = 0
    azimuth, level = rng.uniform(0, 2 * np.pi, count), np.sqrt(1 - rise**2)
    radius = np.where(wide | free, np.exp(rng.uniform(-0.7, 1.25, count)), rng.uniform(0.8, 2.1, count))
    offset = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), rise], -1)
    position = center + radius[:, None] * offset
    position[ground, 2] = rng.uniform(0.1, 1.3)
    scatter = np.array([0.05, 0.33, 0.12, 0.15, 2.0, 0.08, 0.0])[family]
    aim = center + rng.normal(size=(count, 3)) * scatter[:, None]

    nearby, raster = family == Family.NEARBY, family == Family.RASTER
    if (family == Family.SHELL).any():
        anchors = rng.choice(position[family == Family.SHELL], nearby.sum())
        position[nearby] = anchors + rng.normal(0, 0.12, anchors.shape)
    node = np.c_[rng.integers(-3, 4, (raster.sum(), 2)) * 0.45, rng.choice([0.4, 1.0, 1.5], raster.sum())]
    position[raster] = center + node
    aim[raster] = center + np.where(node[:, 2:] > 1.2, node * [0.9, 0.9, 0], node * [0, 0, 0.5])

    position[:, 2] = np.maximum(position[:, 2], lowest)
    poses = facing(position, aim)
    roll = np.where(wide | free, rng.uniform(-np.pi, np.pi, count), 0)
    poses[:, :3, :3] = poses[:, :3, :3] @ Rotation.from_rotvec(roll[:, None] * [0, 0, 1]).as_matrix()
    return poses
