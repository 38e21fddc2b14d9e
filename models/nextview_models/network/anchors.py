"""Anchors: points that each stand for an equal share of what is missing, and where they can be seen from.

Rays are marched once a state, from every anchor along every direction. A candidate is then a lookup.
Shapes: B states, K anchors, M directions.
"""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.mapping import features as layout
from nextview_models.mapping.features import BLOCKS, Features
from nextview_models.mapping.lattice import AZIMUTHS, CELLS, DIRECTIONS, ELEVATIONS, Lattice
from nextview_models.mapping.memory import OUTCOMES, PARTS_A_SIDE
from nextview_models.mapping.target_map import PROBE_REACH
from nextview_models.network.encoder import FAR_MARGIN, NEAR_MARGIN, Fields
from nextview_models.network.layers import mlp

EMBEDDING = 8
HARMONICS, PATTERNS = 25, 3  # an anchor's own patterns over the directions, and the terms of each
# Unseen surroundings are judged from the 8 corners of a box with these shares of the lattice's half sides.
CORNER_REACH = 0.68
CORNERS = np.array(list(itertools.product((-CORNER_REACH, CORNER_REACH), repeat=3)))
_HIDDEN = 12
# A ray's first sample, and how many follow a cell apart: on the cells, then on the blocks.
_NEAR_START, _NEAR_STEPS = 1.2, 6
_FAR_START, _FAR_STEPS = 4.0, 8
_SPANS = 5
_BLUR_SHARPNESS = 8
_OLDEST_CELL_CHANNELS = 6  # these come first among an anchor's inputs, and any newer ones last


class Response(NamedTuple):
    """How an anchor's gain falls off, apart from the direction. Each is (B, K, 1)."""

    edge_slope: Tensor  # with its distance inside the frustum
    edge_offset: Tensor
    blur: Tensor  # with the area of a pixel on it
    grazing: Tensor  # how much more a poor direction suffers from large pixels than a good one
    unseen_shadow: Tensor  # the power of the chance that nothing unseen is in the way
    seen_shadow: Tensor  # the power of the share of lines of sight that pass the seen surface
    spread: Tensor  # see coverage.within_reach


class Anchors(NamedTuple):
    position: Tensor  # (B, K, 3) in the lattice frame
    logits: Tensor  # (B, K, elevations, azimuths + 1) of the gain from each direction
    packed_response: Tensor  # (B, K, 7)
    embedding: Tensor  # (B, K, EMBEDDING)
    corner_weight: Tensor  # (B, K, 8) interpolates between the CORNERS
    probe_weight: Tensor  # (B, K, 27) and between the map's PROBES

    @property
    def response(self) -> Response:
        return Response(*self.packed_response[..., None].unbind(2))

    def first(self, count: int) -> "Anchors":
        return Anchors(*(part[:, :count] for part in self))


def cells_of(lattice: Lattice, world_points: np.ndarray) -> np.ndarray:
    """The number of the cell that holds, or is nearest to, each point."""
    index = np.clip((lattice.points(world_points) / lattice.half + 1) * CELLS / 2, 0, CELLS - 1).astype(
        np.int64
    )
    return (index // 2) @ [8 * BLOCKS**2, 8 * BLOCKS, 8] + (index % 2) @ [4, 2, 1]


def harmonics(directions: np.ndarray) -> np.ndarray:
    """(HARMONICS, M): polynomials of a direction up to degree 4, orthogonal over `directions`."""
    powers = [p for p in itertools.product(range(5), range(5), range(2)) if sum(p) <= 4]
    basis, triangle = np.linalg.qr(np.stack([np.prod(directions**p, 1) for p in sorted(powers, key=sum)], 1))
    return (basis * np.sign(triangle.diagonal())).T * np.sqrt(len(directions)) / 2


class AnchorNet(nn.Module):
    index: Tensor  # (V, 3) of each cell along the axes
    curve: Tensor  # (V,) the cells in Morton order
    directions: Tensor
    harmonics: Tensor
    blur: Tensor  # (M, M) averages over neighbouring directions
    image: Tensor  # lays the directions out by elevation and azimuth, with the seam repeated
    corners: Tensor
    probe_steps: Tensor
    cell_channels: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        # Its patterns, a bias for each hidden unit, four responses, an embedding, and three more responses.
        self.outputs = [PATTERNS * HARMONICS, _HIDDEN, 4, EMBEDDING, 3]
        inputs = 7 * width + len(layout.CELL_CHANNELS) + 9 + 7
        self.describe = mlp(inputs, 4 * width, 4 * width, sum(self.outputs))
        self.spans = nn.Parameter(_initial_spans())
        self.mix = nn.Linear(_SPANS + 2 + PATTERNS - 1 + OUTCOMES, _HIDDEN, bias=False)
        self.out = nn.Linear(_HIDDEN, 1)
        self.tried_weight = nn.Parameter(torch.zeros(1, OUTCOMES))
        for name, value in _constants().items():
            tensor = torch.from_numpy(value.astype(np.float32) if value.dtype.kind == "f" else value)
            self.register_buffer(name, tensor.contiguous(), persistent=False)

    def draw(self, share: Tensor, count: int, phase: Tensor | float = 0.5) -> Tensor:
        """(B, count) cells at even steps of the (B, V) share, accumulated along a space-filling curve."""
        # Integer sums are the same on every run, which float sums on CUDA are not.
        total = share.gather(1, self.curve.expand_as(share)).mul_(2**40).long().cumsum(1)
        steps = (torch.arange(count, device=total.device) + phase) / count
        found = torch.searchsorted(total, (steps * total[:, -1:]).long())
        return self.curve[found.clamp(max=len(self.curve) - 1)]

    def forward(
        self, features: Features[Tensor], fields: Fields, cells: Tensor, tolerance: Tensor | None = None
    ) -> Anchors:
        """Anchors in (B, K) `cells`.

        A view must come nearer to an anchor than some distance to gain from it: that of the nearest reading
        so far, or else `tolerance`, which is (B,) on the scale of the DISTANCE channel.
        """
        index, half = self.index[cells], features.half[:, None]
        relative = (index + 0.5) * (2 / CELLS) - 1
        block = _take(features.inner.flatten(1, 3), cells >> 3)
        own = block.gather(2, self.cell_channels + (cells & 7)[..., None])
        distance = own[..., 0] if tolerance is None else tolerance[:, None].expand_as(cells)
        inputs = [
            _take(fields.fine, cells >> 3),
            _take(fields.coarse, _flat(index >> 2, CELLS // 4)),
            _take(fields.tokens, _flat(index >> 3, CELLS // 8)),
            own[..., :_OLDEST_CELL_CHANNELS],
            (index & 1) - 0.5,
            relative,
            (half.log() + layout.LOG_HALF_SHIFT).expand_as(relative),
            block[..., layout.NORMAL : layout.TO_CAMERA + 3],
            distance[..., None],
            own[..., _OLDEST_CELL_CHANNELS:],
        ]
        described = self.describe(torch.cat([part.float() for part in inputs], -1))
        patterns, bias, response, embedding, more_response = described.split(self.outputs, -1)
        logit = self._direction_logits(features, fields, index, patterns, bias)
        return Anchors(
            position=relative * half,
            logits=logit.gather(2, self.image.expand(*cells.shape, -1)).unflatten(-1, (len(ELEVATIONS), -1)),
            packed_response=_response(response, more_response, distance),
            embedding=embedding,
            corner_weight=(0.5 + 0.5 * (relative[:, :, None] / self.corners).clamp(-1, 1)).prod(-1),
            probe_weight=self._probe_weights(relative),
        )

    def _direction_logits(
        self, features: Features[Tensor], fields: Fields, index: Tensor, patterns: Tensor, bias: Tensor
    ) -> Tensor:
        """(B, K, M): one small network for all directions, on what each ray meets and what was tried."""
        patterns = patterns.unflatten(-1, (PATTERNS, HARMONICS)) @ self.harmonics
        heading = F.normalize(self.directions / features.half[:, None], dim=-1)
        near = _march(fields.near_density, index + NEAR_MARGIN, heading, _NEAR_START, _NEAR_STEPS)
        far = _march(fields.far_density, (index >> 1) + FAR_MARGIN, heading, _FAR_START, _FAR_STEPS)
        # Transmittance, exp(-optical depth): of the whole ray, then of stretches of it.
        clear = _combine(-self.spans.exp(), torch.cat([near, far], 2)).exp()
        whole_ray = clear[:, :, :1]

        visited = features.visited[:, None, None].expand_as(whole_ray)
        part = _flat(index // (CELLS // PARTS_A_SIDE), PARTS_A_SIDE)
        tried = 3 * _take(features.tried.flatten(2), part).unflatten(2, (OUTCOMES, -1))
        evidence = torch.cat(
            [3 * clear, 3 * whole_ray @ self.blur, 2 * visited, patterns[:, :, 1:], tried], 2
        )
        hidden = _combine(self.mix.weight, evidence).add_(bias[..., None]).relu_()
        learned = _combine(self.out.weight, hidden) + _combine(self.tried_weight, tried) + patterns[:, :, :1]
        # Untrained, a clear ray has a logit of 1 and a blocked one of -2.
        return (learned.add(whole_ray, alpha=3) + (self.out.bias - 2))[:, :, 0]

    def _probe_weights(self, relative: Tensor) -> Tensor:
        """(B, K, 27): trilinear, and constant beyond the outermost probes."""
        steps = (relative / PROBE_REACH).clamp(-1, 1)[..., None] - self.probe_steps
        x, y, z = (1 - steps.abs()).clamp(min=0).unbind(2)
        return (x[..., :, None, None] * y[..., None, :, None] * z[..., None, None, :]).flatten(2)


def _response(first: Tensor, more: Tensor, distance: Tensor) -> Tensor:
    """Positive where it must be, and sensible at outputs of zero.

    The nearer a view must come to an anchor, the more it needs fine pixels and to frame the anchor itself.
    """
    (slope, offset, blur, unseen_shadow), (grazing, seen_shadow, spread) = first.unbind(-1), more.unbind(-1)
    response = Response(
        edge_slope=20 * (slope - 0.5 * distance).exp(),
        edge_offset=offset + 1,
        blur=(blur - 2 * distance + 3).exp(),
        grazing=grazing,
        unseen_shadow=unseen_shadow.exp(),
        seen_shadow=0.5 + 0.5 * seen_shadow.exp(),
        spread=1 + spread.exp(),
    )
    return torch.stack(response, -1)


def _constants() -> dict[str, np.ndarray]:
    block, cell = np.indices((BLOCKS,) * 3).reshape(3, -1, 1), np.indices((2,) * 3).reshape(3, 1, -1)
    index = (2 * block + cell).reshape(3, -1).T
    morton = sum(((index[:, axis] >> bit) & 1) << (3 * bit + axis) for axis in range(3) for bit in range(5))
    # Rings crowd toward the poles, so a direction counts by its ring's length.
    blur = np.exp(_BLUR_SHARPNESS * DIRECTIONS @ DIRECTIONS.T) * np.sqrt(1.02 - DIRECTIONS[:, 2:] ** 2)
    image = np.arange(len(ELEVATIONS))[:, None] * AZIMUTHS + np.arange(AZIMUTHS + 1) % AZIMUTHS
    return {
        "index": index,
        "curve": np.argsort(morton),
        "directions": DIRECTIONS,
        "harmonics": harmonics(DIRECTIONS),
        "blur": blur / blur.sum(0),
        "image": np.minimum(image, len(DIRECTIONS) - 1).ravel(),
        "corners": CORNERS,
        "probe_steps": np.array([-1.0, 0, 1]),
        "cell_channels": np.array(layout.CELL_CHANNELS),
    }


def _initial_spans() -> Tensor:
    """Log weights of five optical depths over a ray's steps: the whole ray, then four stretches of it."""
    spans = torch.full((_SPANS, _NEAR_STEPS + _FAR_STEPS), -4.0)
    spans[0] = -0.5
    for row, (start, stop) in enumerate([(0, 2), (2, 6), (6, 9), (9, 14)], 1):
        spans[row, start:stop] = 0
    return spans


def _flat(index: Tensor, side: int) -> Tensor:
    """(..., 3) indices into a cube of that side, as indices into its flattened cells."""
    return (index[..., 0] * side + index[..., 1]) * side + index[..., 2]


def _take(table: Tensor, rows: Tensor) -> Tensor:
    """table (B, V, C) at rows (B, K)."""
    offsets = torch.arange(len(table), device=rows.device)[:, None] * table.shape[1]
    return table.flatten(0, 1).index_select(0, (rows + offsets).flatten()).unflatten(0, rows.shape)


def _combine(weight: Tensor, channels: Tensor) -> Tensor:
    """weight (C', C) applied to channels (B, K, C, M), without the transposed copies that matmul makes."""
    flat = channels.flatten(0, 1)
    return torch.bmm(weight.expand(len(flat), -1, -1), flat).unflatten(0, channels.shape[:2])


def _march(density: Tensor, start: Tensor, heading: Tensor, first: float, steps: int) -> Tensor:
    """(B, K, steps, M) densities, a cell apart along each heading (B, M, 3) from each start (B, K, 3)."""
    side, lengths = density.shape[1], torch.arange(steps, device=start.device)[:, None, None] + first
    offsets = _flat((lengths * heading[:, None]).round().long(), side)
    places = _flat(start, side)[..., None, None] + offsets[:, None]
    return density.flatten(1).gather(1, places.flatten(1)).view(places.shape)
