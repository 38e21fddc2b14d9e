"""The camera that goes with a set-up, and the poses that it can take. Lengths are in diagonals."""

from dataclasses import dataclass, replace

import numpy as np

from nextview_models.mapping.camera import Camera
from nextview_models.simulation.setups import Setup
from nextview_models.simulation.shapes.solids import Rng, pick
from nextview_models.simulation.viewpoints import draw_close_poses, draw_indoor_poses, draw_poses, rolled

# As the scene holds them, after thinning.
_IMAGE_SIZES = [(160, 120)] * 5 + [
    (128, 96),
    (183, 103),
    (170, 96),
    (140, 140),
    (120, 160),
    (96, 72),
    (212, 120),
]
_USUAL_FIELD_DEG = 66
_COARSEST_PIXEL = 0.012  # across one of the sensor's pixels, at a usual distance
_USUAL_RADIUS = 1.45  # of the shell of poses, at a standoff of 1


@dataclass(frozen=True)
class Rig:
    camera: Camera
    standoff: float = 1.0  # multiplies the distances of the poses
    grazing_cosine: float = 0.0


def random_rig(rng: Rng, setup: Setup) -> Rig:
    if setup is Setup.OPEN:
        return Rig(_small_camera(rng))
    grazing = float(np.cos(np.radians(rng.uniform(70, 86)))) if rng.random() < 0.85 else 0.0
    if setup is Setup.STRUCTURE:
        reach, camera = rng.uniform(0.22, 0.55), _camera(rng, rng.uniform(60, 105), pick(rng, 1, 1, 2, 4))
        return Rig(replace(camera, min_depth_m=0.05 * reach, max_depth_m=reach), 1.0, grazing)
    if setup is Setup.ROOM:
        camera = _camera(rng, rng.uniform(55, 95), pick(rng, 2, 2, 2, 4, 4, 5))
        far = pick(rng, np.inf, rng.uniform(2.5, 12), rng.uniform(2.5, 12))
        return Rig(replace(camera, min_depth_m=rng.uniform(0, 0.5), max_depth_m=far), 1.0, grazing)
    if setup is Setup.LENS:
        field_deg, stride = np.exp(rng.uniform(np.log(15), np.log(120))), pick(rng, 1, 2, 4, 4, 5, 7)
        usual, own = np.tan(np.radians([_USUAL_FIELD_DEG, field_deg]) / 2)
        standoff = max(usual / own * rng.uniform(0.5, 1.3), 0.8)
    else:
        field_deg, stride = rng.uniform(55, 105), pick(rng, 1, 2, 4, 4, 4, 5, 5, 5, 5, 7)
        standoff = np.exp(rng.uniform(np.log(0.85), np.log(3.6)))
    camera = _camera(rng, field_deg, stride)
    standoff = float(min(standoff, max(_COARSEST_PIXEL * camera.fx * stride / _USUAL_RADIUS, 0.85)))
    near = pick(rng, 0.0, rng.uniform(0.2, 0.9) * standoff)
    far = pick(rng, np.inf, rng.uniform(3, 14) * standoff)
    return Rig(replace(camera, min_depth_m=near, max_depth_m=far), standoff, grazing)


def rig_poses(
    rng: Rng,
    setup: Setup,
    rig: Rig,
    family: np.ndarray,
    center: np.ndarray,
    surface: np.ndarray,
    lowest: float,
) -> np.ndarray:
    """(P, 4, 4) world-from-camera, one for each `family`. Rooms and structures have a family of their own."""
    if setup is Setup.STRUCTURE:
        return draw_close_poses(rng, len(family), surface, rig.camera.max_depth_m)
    if setup is Setup.ROOM:
        return draw_indoor_poses(rng, len(family), center)
    poses = draw_poses(rng, family, center, lowest, rig.standoff)
    return rolled(poses, rng.uniform(-np.pi, np.pi, len(poses))) if setup is Setup.HELD else poses


def _camera(rng: Rng, field_deg: float, stride: int, size: tuple[int, int] | None = None) -> Camera:
    width, height = size or pick(rng, *_IMAGE_SIZES)
    focal = float(max(width, height) / 2 / np.tan(np.radians(field_deg) / 2))
    cx, cy = (np.array([width, height]) - 1) / 2 + rng.normal(0, 1.5, 2)
    return Camera(width, height, focal, focal, float(cx), float(cy), stride=stride)


def _small_camera(rng: Rng) -> Camera:
    size = pick(rng, *_IMAGE_SIZES)
    camera = _camera(rng, np.clip(rng.normal(_USUAL_FIELD_DEG, pick(rng, 6, 22)), 35, 115), 1, size)
    near = rng.uniform(0.2, 0.8) if rng.random() < 0.1 else 0.0
    far = rng.uniform(1.5, 5) if rng.random() < 0.15 else np.inf
    return replace(camera, fy=camera.fx * rng.uniform(0.99, 1.01), min_depth_m=near, max_depth_m=far)
