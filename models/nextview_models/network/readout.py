"""What each candidate would gain at each anchor: f_i(v) = p_surf(v) p_vis(v, q_i) p_novel(v, q_i)."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.lattice import CELLS, ELEVATIONS, OUTER_EDGE, OUTER_KNEE
from nextview_models.network.anchors import Anchors

_OUTER_STEPS = 12
_LOWEST, _SPAN = float(ELEVATIONS[0]), float(ELEVATIONS[-1] - ELEVATIONS[0])


class Sight(NamedTuple):
    """Each is (B, K, N), in [0, 1]."""

    gain: Tensor  # the share of the anchor's error that the view removes
    framed: Tensor  # whether the anchor is in the frustum and in range
    unblocked: Tensor  # by what stands around the target


def frustum_of(camera: Camera, unit_m: float) -> np.ndarray:
    """(7, 4): six inward planes in the camera's frame, then a row that starts with a pixel's solid angle."""
    left, right = (camera.cx + 0.5) / camera.fx, (camera.width - 0.5 - camera.cx) / camera.fx
    top, bottom = (camera.cy + 0.5) / camera.fy, (camera.height - 0.5 - camera.cy) / camera.fy
    sides = [[1, 0, left, 0], [-1, 0, right, 0], [0, 1, top, 0], [0, -1, bottom, 0]]
    rows = [[value / math.hypot(1, side[2]) for value in side] for side in sides]
    rows += [[0, 0, 1, -camera.min_depth_m / unit_m], [0, 0, -1, min(camera.max_depth_m / unit_m, 1e6)]]
    return np.array([*rows, [1 / (camera.fx * camera.fy), 0, 0, 0]], np.float32)


def look(anchors: Anchors, lattice_from_camera: Tensor, frustum: Tensor) -> Sight:
    """Poses are (B, N, 3, 4) and `frustum` is (B, 7, 4). No row's result depends on another row.

    This is most of a call's time, so its (B, K, N) temporaries are reused in place.
    """
    columns = lattice_from_camera.permute(0, 2, 3, 1).contiguous()
    eye = columns[:, :, 3]
    slope, offset, blur, shadow = anchors.response[..., None].unbind(2)

    dx, dy, dz = (eye[:, :, None] - anchors.position.transpose(1, 2)[..., None]).unbind(1)
    squared = (dx * dx).addcmul_(dy, dy).addcmul_(dz, dz).add_(1e-9)
    elevation = squared.rsqrt().mul_(dz).clamp_(-1, 1).asin_()
    row = elevation.mul_(2 / _SPAN).sub_(2 * _LOWEST / _SPAN + 1)
    logit = _sample(anchors.sight.flatten(0, 1)[:, None], torch.atan2(dy, dx).mul_(1 / math.pi), row)

    normals = frustum[:, None, :6, :3] @ columns[:, :, :3]
    limits = frustum[:, None, :6, 3:] - (normals * eye[:, :, None]).sum(1, keepdim=True)
    margins = torch.baddbmm(limits.flatten(2), anchors.position, normals.flatten(2)).unflatten(2, (6, -1))
    framed = torch.addcmul(offset, slope, margins.amin(2)).sigmoid_()

    unblocked = ((anchors.probe_weight @ _outer_clearness(anchors, eye)).log_() * shadow).exp_()
    coarseness = (squared * (blur * frustum[:, 6:, :1])).add_(1)
    gain = (logit.view_as(framed).sigmoid() * framed).mul_(unblocked).div_(coarseness)
    return Sight(gain, framed, unblocked)


def _sample(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """(I, C, n): bilinear samples of (I, C, H, W) images, at coordinates from -1 to 1."""
    grid = torch.stack([x, y]).view(2, len(images), 1, -1).permute(1, 2, 3, 0)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=True)[:, :, 0]


def _outer_clearness(anchors: Anchors, eye: Tensor) -> Tensor:
    """(B, 8, N) transmittance of the outer lattice, from each probe in the box to each eye (B, 3, N)."""
    start = anchors.probes.transpose(1, 2)[..., None]
    ray = eye[:, :, None] - start
    length = (ray * ray).sum(1).sqrt_()
    # Steps stay near the lattice, however far the eye is.
    reach = length.clamp(max=3.2)
    along = torch.linspace(0.1, 0.97, _OUTER_STEPS, device=eye.device)[:, None, None]
    ray = ray * (reach / (length + 1e-9))[:, None]
    points = torch.addcmul(start[:, :, None], along, ray[:, :, None]).flatten(2)
    side = CELLS + 2
    cell = points.div_(points.abs().add_(OUTER_KNEE)).mul_(CELLS / 2 / OUTER_EDGE).add_((side - 1) / 2)
    x, y, z = cell.clamp_(0, side - 1.001).unbind(1)
    slab = x.floor()
    row = torch.add(y, slab, alpha=side).mul_(2 / ((side - 1) * side - 1)).sub_(1)
    # Trilinear sampling, as one bilinear sample of two slabs: that kernel is several times faster on a CPU.
    flat = anchors.outer_density.flatten(1)
    slabs = flat.unfold(1, (side - 1) * side * side, side * side).unflatten(2, (-1, side))
    here, beyond = _sample(slabs, z * (2 / (side - 1)) - 1, row).unbind(1)
    density = torch.lerp(here, beyond, x - slab).view(len(eye), _OUTER_STEPS, *reach.shape[1:])
    return torch.exp(density.mean(1) * -reach) * 0.9999 + 1e-4
