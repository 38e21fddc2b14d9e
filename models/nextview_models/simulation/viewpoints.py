"""Families of candidate poses around a target."""

import enum

import numpy as np
from scipy.spatial import cKDTree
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


def draw_poses(
    rng: np.random.Generator, family: np.ndarray, center: np.ndarray, lowest: float, standoff: float = 1.0
) -> np.ndarray:
    """(P, 4, 4) world-from-camera, one for each `family`, around a target of diagonal 1, above `lowest`.

    `standoff` multiplies the families' distances.
    """
    count = len(family)
    wide, ground, free = family == Family.WIDE, family == Family.GROUND, family == Family.FREE
    rise = rng.uniform(
        -0.15 if lowest > 0 else -0.8 if lowest > -np.inf else -1, np.where(rng.random(count) < 0.5, 0.9, 1.0)
    )
    rise[ground] = 0
    azimuth, level = rng.uniform(0, 2 * np.pi, count), np.sqrt(1 - rise**2)
    radius = np.where(wide | free, np.exp(rng.uniform(-0.7, 1.25, count)), rng.uniform(0.8, 2.1, count))
    offset = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), rise], -1)
    position = center + standoff * radius[:, None] * offset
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
    return rolled(facing(position, aim), np.where(wide | free, rng.uniform(-np.pi, np.pi, count), 0))


def rolled(poses: np.ndarray, radians: np.ndarray) -> np.ndarray:
    """Each camera turned about its optical axis."""
    poses = poses.copy()
    poses[:, :3, :3] = poses[:, :3, :3] @ Rotation.from_rotvec(radians[:, None] * [0, 0, 1]).as_matrix()
    return poses


def draw_indoor_poses(rng: np.random.Generator, count: int, center: np.ndarray) -> np.ndarray:
    """Anywhere in a room, between a low and a high camera, roughly facing the target."""
    farthest, ceiling = np.exp(rng.uniform(np.log(1.8), np.log(9))), rng.uniform(0.6, 3) + center[2]
    azimuth, radius = rng.uniform(0, 2 * np.pi, count), rng.uniform(0.7, farthest, count)
    height = rng.uniform(0.12, 1, count) * ceiling
    position = np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), height], -1)
    return facing(position, center + rng.normal(0, rng.uniform(0.05, 0.2), (count, 3)))


def draw_close_poses(rng: np.random.Generator, count: int, surface: np.ndarray, reach: float) -> np.ndarray:
    """Within a sensor's `reach` of the (S, 3) surface, each facing a part of it, as a drone is."""
    low, high = surface.min(0), surface.max(0)
    position = rng.uniform(np.maximum(low - reach, [-np.inf, -np.inf, 0.03]), high + reach, (30 * count, 3))
    gap, nearest = cKDTree(surface).query(position)
    within_bounds = ((position > low) & (position < high)).all(1)
    usable = (gap > 0.25 * reach) & (gap < 0.8 * reach) & (~within_bounds | (rng.random(len(gap)) < 0.1))
    rows = np.resize(np.flatnonzero(usable), count)
    return facing(position[rows], surface[nearest[rows]] + rng.normal(0, 0.15 * reach, (count, 3)))
