"""A table of candidates with its settings, packed so that a batch crosses to the device in one piece."""

import math
from typing import NamedTuple

import numpy as np
from torch import Tensor

from nextview_models.geometry.bearing import horizontal_bearing
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.lattice import Lattice
from nextview_models.mapping.target_map import PROBES, TargetMap

FARTHEST = 1e3  # diagonals: stands for no limit on a step
# The widths of the fields of Table, in its order: those of a row, then those of the settings.
_ROW_FIELDS = [12, len(PROBES), 1]
_SETTING_FIELDS = [24, 1, 9, 3, 3, 4]
ROW_WIDTH, SETTINGS = sum(_ROW_FIELDS), sum(_SETTING_FIELDS)
# The columns of `Table.budget`. ASSUMED is 1 if the caller named no reachable poses.
HORIZON, STEP, DISCOUNT, ASSUMED = range(4)
SIDE_PLANES = 4  # of `Table.frustum`. The near and the far plane follow
_UP = np.array([0.0, 0.0, 1.0])


class Table(NamedTuple):
    poses: Tensor  # (B, N, 3, 4) lattice-from-camera
    clear: Tensor  # (B, N, 27) the chance that no seen surface hides each probe from the camera
    fresh: Tensor  # (B, N) 0 for a view that was already taken, and for padding
    frustum: Tensor  # (B, 6, 4) inward planes in the camera's frame
    pixel: Tensor  # (B, 1) the solid angle of one of the sensor's pixels
    lattice_from_frame: Tensor  # (B, 3, 3) rotation from the target/current frame
    current: Tensor  # (B, 3) the current camera's centre
    extents: Tensor  # (B, 3) the box's sides, sorted
    budget: Tensor  # (B, 4)


def frustum_of(camera: Camera, unit_m: float) -> np.ndarray:
    """(6, 4): the distance of a point p inside each plane is plane @ (p, 1)."""
    left, right = (camera.cx + 0.5) / camera.fx, (camera.width - 0.5 - camera.cx) / camera.fx
    top, bottom = (camera.cy + 0.5) / camera.fy, (camera.height - 0.5 - camera.cy) / camera.fy
    sides = [[1, 0, left, 0], [-1, 0, right, 0], [0, 1, top, 0], [0, -1, bottom, 0]]
    rows = [[value / math.hypot(1, side[2]) for value in side] for side in sides]
    rows += [[0, 0, 1, -camera.min_depth_m / unit_m], [0, 0, -1, min(camera.max_depth_m / unit_m, 1e6)]]
    return np.array(rows, np.float32)


def pack_settings(
    lattice: Lattice,
    camera: Camera,
    world_from_current: np.ndarray,
    horizon: int = 1,
    max_step_m: float = np.inf,
    discount: float = 1.0,
    assumed: bool = False,
) -> np.ndarray:
    """(SETTINGS,) float32. A packed table is these, followed by its flattened rows."""
    current = lattice.poses(world_from_current)
    x, y, _ = horizontal_bearing(current[:, 3], current[:, :3], _UP)
    lattice_from_frame = [x, -y, 0, y, x, 0, 0, 0, 1]
    budget = [horizon, min(max_step_m / lattice.unit_m, FARTHEST), discount, assumed]
    rest = [camera.pixel_solid_angle, *lattice_from_frame, *current[:, 3], *lattice.sides, *budget]
    return np.concatenate([frustum_of(camera, lattice.unit_m).ravel(), rest], dtype=np.float32)


def pack_rows(target_map: TargetMap, camera: Camera, lattice_from_camera: np.ndarray) -> np.ndarray:
    """(N, ROW_WIDTH) float32: (N, 3, 4) poses, with what the map knows of each by geometry alone."""
    clear = target_map.clear_lines(lattice_from_camera[..., 3])
    fresh = target_map.taken.freshness(lattice_from_camera, camera)
    return np.concatenate([lattice_from_camera.reshape(-1, 12), clear, fresh[:, None]], 1)


def unpack(packed: Tensor) -> Table:
    """Views of a (B, SETTINGS + N ROW_WIDTH) tensor."""
    frustum, pixel, frame, *settings = packed[:, :SETTINGS].split(_SETTING_FIELDS, 1)
    poses, clear, fresh = packed[:, SETTINGS:].unflatten(1, (-1, ROW_WIDTH)).split(_ROW_FIELDS, 2)
    rows = poses.unflatten(2, (3, 4)), clear, fresh[..., 0]
    return Table(*rows, frustum.view(-1, 6, 4), pixel, frame.view(-1, 3, 3), *settings)
