"""How a robot names its target: a loose, shifted or tilted box, and a slightly wrong up."""

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_models.mapping.box import Box
from nextview_models.simulation.scene import Scene
from nextview_models.simulation.shapes.solids import bounds, pick, turned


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


def tilted_box(rng: np.random.Generator, scene: Scene, tilt: float) -> Box:
    """A box around the target whose axes are turned any way, by about `tilt` radians."""
    world_from_box = Rotation.from_rotvec(rng.normal(0, tilt, 3)).as_matrix()
    low, high = bounds(scene.target @ world_from_box)
    return Box(world_from_box @ (low + high) / 2, (high - low) * rng.uniform(1.02, 1.15, 3), world_from_box)


def random_box(rng: np.random.Generator, scene: Scene) -> Box:
    if rng.random() < 0.06:
        return tilted_box(rng, scene, pick(rng, 0.15, 0.3, 1.0))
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
