"""A table of candidates with its settings, packed so that a batch crosses to the device in one piece."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from nextview_models.geometry.bearing import horizontal_bearing
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.lattice import Lattice
from nextview_models.network.readout import frustum_of

SETTINGS = 47
FARTHEST = 1e3
_UP = np.array([0.0, 0.0, 1.0])


class Table(NamedTuple):
    poses: Tensor  # (B, N, 3, 4) lattice-from-camera
    frustum: Tensor  # (B, 7, 4)
    lattice_from_frame: Tensor  # (B, 3, 3) rotation from the target/current frame
    current: Tensor  # (B, 3) the current camera's centre
    extents: Tensor  # (B, 3) the box's sides, sorted
    budget: Tensor  # (B, 4) horizon, step limit, discount, and 1 if the reachable poses are only assumed


def pack_settings(
    lattice: Lattice,
    camera: Camera,
    world_from_current: np.ndarray,
    horizon: int = 1,
    max_step_m: float = np.inf,
    discount: float = 1.0,
    assumed: bool = False,
) -> np.ndarray:
    """(SETTINGS,) float32. A table is these, followed by its flattened poses."""
    current = lattice.poses(world_from_current)
    x, y, _ = horizontal_bearing(current[:, 3], current[:, :3], _UP)
    step = min(max_step_m / lattice.unit_m, FARTHEST)
    rest = [x, -y, 0, y, x, 0, 0, 0, 1, *current[:, 3], *lattice.sides, horizon, step, discount, assumed]
    return np.concatenate([frustum_of(camera, lattice.unit_m).ravel(), rest], dtype=np.float32)


def unpack(packed: Tensor) -> Table:
    """Views of a (B, SETTINGS + 12 N) tensor."""
    frustum, frame, current, extents, budget = packed[:, :SETTINGS].split([28, 9, 3, 3, 4], 1)
    poses = packed[:, SETTINGS:].unflatten(1, (-1, 3, 4))
    return Table(poses, frustum.view(-1, 7, 4), frame.view(-1, 3, 3), current, extents, budget)
