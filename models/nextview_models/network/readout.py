"""What each candidate would gain at each anchor: f_i(v) = p_surf(v) p_vis(v, q_i) p_novel(v, q_i)."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.lattice import ELEVATIONS, OUTER_EDGE, OUTER_KNEE
from nextview_models.network.anchors import Anchors

_OUTER_STEPS = 12
_LOWEST, _SPAN = float(ELEVATIONS[0]), float(ELEVATIONS[-1] - ELEVATIONS[0])


class Sight(NamedTuple):
    """Each is (B, K, N), in [0, 1]."""

    gain: Tensor  # the share of the anchor's error that the view removes
    framed: Tensor  # whether the anchor is in the frustum and in range
    unblocked: Tensor  # by what stands around the target


def frustum_of(camera: Camera, unit_m: float) -> np.ndarray:
    """(7, 4) float32: six inward planes in the camera's frame, then a row that starts with a pixel's solid angle."""
    left, right = (camera.cx + 0.5) / camera.fx, (camera.width - 0.5 - camera.cx) / camera.fx
    top, bottom = (camera.cy + 0.5) / camera.fy, (camera.height - 0.5 - camera.cy) / camera.fy
    sides = [[1, 0, left, 0], [-1, 0, right, 0], [0, 1, top, 0], [0, -1, bottom, 0]]
    rows = [[value / math.hypot(1, side[2]) for value in side] for side in sides]
    rows += [[0, 0, 1, -camera.min_depth_m / unit_m], [0, 0, -1, min(camera.max_depth_m / unit_m, 1e6)]]
    return np.array([*rows, [1 / (camera.fx * camera.fy), 0, 0, 0]], np.float32)


def look(anchors: Anchors, lattice_from_camera: Tensor, frustum: Tensor) -> Sight:
    """Poses are (B, N, 3, 4) and `frustum` is (B, 7, 4). No row's result depends on another row."""
    batch, count = anchors.position.shape[:2]
    columns = lattice_from_camera.permute(0, 2, 3, 1).contiguous()
    eye = columns[:, :, 3]
    slope, offset, blur, shadow = anchors.response[..., None].unbind(2)

    dx, dy, dz = (eye[:, :, None] - anchors.position.transpose(1, 2)[..., None]).unbind(1)
    squared = torch.addcmul(torch.addcmul(dx * dx + 1e-9, dy, dy), dz, dz)
    elevation = torch.asin(dz * squared.rsqrt() * (1 - 1e-6))
    row = elevation * (2 / _SPAN) - (2 * _LOWEST / _SPAN + 1)
    grid = torch.stack([torch.atan2(dy, dx) * (1 / math.pi), row], -1).view(batch * count, 1, -1, 2)
    images = anchors.sight.flatten(0, 1)[:, None]
    logit = F.grid_sample(images, grid, padding_mode="border", align_corners=True).view(batch, count, -1)

    normals = frustum[:, None, :6, :3] @ columns[:, :, :3]
    offsets = frustum[:, :6, 3:] - (normals * eye[:, :, None]).sum(1)
    margins = torch.baddbmm(offsets.flatten(1)[:, None], anchors.position, normals.flatten(2))
    framed = torch.addcmul(offset, slope, margins.view(batch, count, 6, -1).amin(2)).sigmoid()

    unblocked = torch.exp((anchors.probe_weight @ _outer_clearness(anchors, eye)).log() * shadow)
    coarseness = squared * (blur * frustum[:, 6:, :1]) + 1
    return Sight(logit.sigmoid() * framed * unblocked / coarseness, framed, unblocked)


def _outer_clearness(anchors: Anchors, eye: Tensor) -> Tensor:
    """(B, 8, N) transmittance of the outer lattice, from each probe in the box to each eye (B, 3, N)."""
    start = anchors.probes.transpose(1, 2)[..., None]
    ray = eye[:, :, None] - start
    length = (ray * ray).sum(1).sqrt()
    # Steps stay inside the lattice, however far the eye is.
    reach = length.clamp(max=3.2)
    along = torch.linspace(0.1, 0.97, _OUTER_STEPS, device=eye.device)[:, None, None]
    points = torch.addcmul(start[:, :, None], along, (ray * (reach / (length + 1e-9))[:, None])[:, :, None])
    grid = (points / (points.abs() + OUTER_KNEE) / OUTER_EDGE).permute(0, 2, 3, 4, 1)
    # grid_sample indexes the last axis by x.
    density = F.grid_sample(anchors.outer_density.permute(0, 3, 2, 1)[:, None], grid, align_corners=False)
    return torch.exp(density[:, 0].mean(1) * -reach) * 0.9999 + 1e-4
