"""What each candidate would gain at each anchor. Shapes: B states, K anchors, N candidates.

gain = P(the direction is good) P(in frame) P(nothing is in the way) / coarseness, and 0 for a repeated view.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from nextview_models.mapping.lattice import CELLS, ELEVATIONS, OUTER_EDGE, OUTER_KNEE
from nextview_models.network.anchors import Anchors, Response
from nextview_models.network.table import Table

_LOWEST, _SPAN = float(ELEVATIONS[0]), float(ELEVATIONS[-1] - ELEVATIONS[0])
# The outer density is sampled this often, between these shares of a line of sight, out to this length.
_OUTER_STEPS, _OUTER_SPAN, _OUTER_REACH = 12, (0.1, 0.97), 3.2
_LEAST_CHANCE = 1e-4  # keeps logarithms finite


class Surroundings(NamedTuple):
    """What may stand unseen around the target."""

    density: Tensor  # (B, 34, 34, 34) on the outer lattice, with an empty border
    corners: Tensor  # (B, 8, 3) where lines of sight through it start

    @classmethod
    def of(cls, outer_density: Tensor, corners: Tensor) -> "Surroundings":
        return cls(F.pad(outer_density, (1,) * 6), corners)


class Visibility(NamedTuple):
    """Each is (B, K, N), in [0, 1]."""

    gain: Tensor  # the share of the anchor's error that the view removes, or the chance that it covers it
    framed: Tensor  # whether the anchor is in the frustum and in range
    unblocked: Tensor  # by what stands around the target

    def first(self, anchors: int) -> "Visibility":
        return Visibility(*(part[:, :anchors] for part in self))


def visibility(anchors: Anchors, surroundings: Surroundings, table: Table) -> Visibility:
    """No row's result depends on another row.

    This is most of a call's time, so its (B, K, N) temporaries are reused in place.
    """
    columns, response = table.poses.permute(0, 2, 3, 1).contiguous(), anchors.response
    eye = columns[:, :, 3]
    logit, squared_range = _direction_logit(anchors, eye)
    framed = _framed(anchors.position, response, columns, table.frustum)
    unblocked = _unblocked(anchors, response, _outer_clearness(surroundings, eye), table.clear)
    coarseness = (squared_range * (response.blur * table.pixel[..., None])).add_(1)
    good_direction = torch.addcmul(logit, response.grazing, coarseness.log(), value=-1).sigmoid_()
    gain = (good_direction * framed).mul_(unblocked).div_(coarseness).mul_(table.fresh[:, None])
    return Visibility(gain, framed, unblocked)


def _direction_logit(anchors: Anchors, eye: Tensor) -> tuple[Tensor, Tensor]:
    """Each anchor's logit toward each (B, 3, N) eye, and the squared distance between them."""
    dx, dy, dz = (eye[:, :, None] - anchors.position.transpose(1, 2)[..., None]).unbind(1)
    squared = (dx * dx).addcmul_(dy, dy).addcmul_(dz, dz).add_(1e-9)
    elevation = squared.rsqrt().mul_(dz).clamp_(-1, 1).asin_()
    row = elevation.mul_(2 / _SPAN).sub_(2 * _LOWEST / _SPAN + 1)
    column = torch.atan2(dy, dx).mul_(1 / math.pi)
    return _sample(anchors.logits.flatten(0, 1)[:, None], column, row).view_as(squared), squared


def _framed(position: Tensor, response: Response, columns: Tensor, frustum: Tensor) -> Tensor:
    """A soft step in each anchor's distance inside the nearest plane. `columns` is (B, 3, 4, N) poses."""
    normals = frustum[:, None, :, :3] @ columns[:, :, :3]
    limits = frustum[:, None, :, 3:] - (normals * columns[:, :, 3:]).sum(1, keepdim=True)
    margins = torch.baddbmm(limits.flatten(2), position, normals.flatten(2)).unflatten(2, (6, -1))
    return torch.addcmul(response.edge_offset, response.edge_slope, margins.amin(2)).sigmoid_()


def _unblocked(anchors: Anchors, response: Response, unseen_clear: Tensor, seen_clear: Tensor) -> Tensor:
    """unseen^a seen^b, each interpolated at the anchor. Where all seen lines are blocked, it is about 0."""
    log_unseen = (anchors.corner_weight @ unseen_clear).log()
    log_seen = (anchors.probe_weight @ seen_clear.transpose(1, 2)).add_(_LEAST_CHANCE**2).log_()
    return (log_unseen * response.unseen_shadow).addcmul_(log_seen, response.seen_shadow).exp_()


def _sample(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """(I, C, n): bilinear samples of (I, C, H, W) images, at coordinates from -1 to 1."""
    grid = torch.stack([x, y]).view(2, len(images), 1, -1).permute(1, 2, 3, 0)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=True)[:, :, 0]


def _outer_clearness(surroundings: Surroundings, eye: Tensor) -> Tensor:
    """(B, 8, N) transmittance of the outer lattice, from each corner to each eye (B, 3, N)."""
    start = surroundings.corners.transpose(1, 2)[..., None]
    ray = eye[:, :, None] - start
    length = (ray * ray).sum(1).sqrt_()
    # Steps stay near the lattice, however far the eye is.
    reach = length.clamp(max=_OUTER_REACH)
    along = torch.linspace(*_OUTER_SPAN, _OUTER_STEPS, device=eye.device)[:, None, None]
    ray = ray * (reach / (length + 1e-9))[:, None]
    points = torch.addcmul(start[:, :, None], along, ray[:, :, None]).flatten(2)
    density = _outer_density_at(surroundings.density, points).view(len(eye), _OUTER_STEPS, *reach.shape[1:])
    return torch.exp(density.mean(1) * -reach) * (1 - _LEAST_CHANCE) + _LEAST_CHANCE


def _outer_density_at(density: Tensor, points: Tensor) -> Tensor:
    """(B, n) trilinear samples at (B, 3, n) points, which are overwritten.

    It is one bilinear sample of two slabs, as that kernel is several times faster on a CPU.
    """
    side = CELLS + 2
    cell = points.div_(points.abs().add_(OUTER_KNEE)).mul_(CELLS / 2 / OUTER_EDGE).add_((side - 1) / 2)
    x, y, z = cell.clamp_(0, side - 1.001).unbind(1)
    slab = x.floor()
    row = torch.add(y, slab, alpha=side).mul_(2 / ((side - 1) * side - 1)).sub_(1)
    slabs = density.flatten(1).unfold(1, (side - 1) * side * side, side * side).unflatten(2, (-1, side))
    here, beyond = _sample(slabs, z * (2 / (side - 1)) - 1, row).unbind(1)
    return torch.lerp(here, beyond, x - slab)
