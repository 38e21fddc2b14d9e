"""Anchors: points that each stand for an equal share of the remaining error, and where they can be seen from.

Rays are marched once a state, from every anchor along every direction. A candidate is then a lookup.
"""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.mapping.features import BLOCKS, CELL_CHANNELS, Features
from nextview_models.mapping.lattice import AZIMUTHS, CELLS, DIRECTIONS, ELEVATIONS, Lattice
from nextview_models.network.encoder import Fields
from nextview_models.network.layers import mlp

EMBEDDING = 8
_NEAR_STEPS, _FAR_STEPS = 6, 8
_HARMONICS, _PATTERNS, _HIDDEN = 25, 3, 12
PROBES = np.array(list(itertools.product((-0.68, 0.68), repeat=3)))


class Anchors(NamedTuple):
    position: Tensor  # (B, K, 3) in the lattice frame
    sight: Tensor  # (B, K, elevations, azimuths + 1) logit of the gain from each direction
    response: Tensor  # (B, K, 4) to the frustum's edge (slope, offset), to pixel size, to outer occlusion
    embedding: Tensor  # (B, K, EMBEDDING)
    probe_weight: Tensor  # (B, K, 8) blends the outer occlusion of the probes
    probes: Tensor  # (B, 8, 3)
    outer_density: Tensor  # (B, 34, 34, 34) with an empty border


def cells_of(lattice: Lattice, world_points: np.ndarray) -> np.ndarray:
    """The number of the cell that holds, or is nearest to, each point."""
    index = np.clip((lattice.points(world_points) / lattice.half + 1) * CELLS / 2, 0, CELLS - 1).astype(
        np.int64
    )
    return (index // 2) @ [8 * BLOCKS**2, 8 * BLOCKS, 8] + (index % 2) @ [4, 2, 1]


def _harmonics() -> np.ndarray:
    """(25, M): polynomials of a direction up to degree 4, orthogonal over DIRECTIONS."""
    powers = [p for p in itertools.product(range(5), range(5), range(2)) if sum(p) <= 4]
    basis, triangle = np.linalg.qr(np.stack([np.prod(DIRECTIONS**p, 1) for p in sorted(powers, key=sum)], 1))
    return (basis * np.sign(triangle.diagonal())).T * np.sqrt(len(DIRECTIONS)) / 2


def _take(table: Tensor, rows: Tensor) -> Tensor:
    """table (B, V, C) at rows (B, K)."""
    offsets = torch.arange(len(table), device=rows.device)[:, None] * table.shape[1]
    return table.flatten(0, 1).index_select(0, (rows + offsets).flatten()).unflatten(0, rows.shape)


def _combine(weight: Tensor, channels: Tensor) -> Tensor:
    """weight (C', C) applied to channels (B, K, C, M), without the transposed copies that matmul makes."""
    flat = channels.flatten(0, 1)
    return torch.bmm(weight.expand(len(flat), -1, -1), flat).unflatten(0, channels.shape[:2])


class AnchorNet(nn.Module):
    index: Tensor
    curve: Tensor
    directions: Tensor
    harmonics: Tensor
    blur: Tensor
    image: Tensor
    corners: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        outputs = [_PATTERNS * _HARMONICS, _HIDDEN, 4, EMBEDDING]
        self.outputs = outputs
        self.describe = mlp(7 * width + CELL_CHANNELS + 9, 4 * width, 4 * width, sum(outputs))
        self.spans = nn.Parameter(_initial_spans())
        self.mix, self.out = nn.Linear(7 + _PATTERNS - 1, _HIDDEN, bias=False), nn.Linear(_HIDDEN, 1)

        block, cell = np.indices((BLOCKS,) * 3).reshape(3, -1, 1), np.indices((2,) * 3).reshape(3, 1, -1)
        index = (2 * block + cell).reshape(3, -1).T
        morton = sum(
            ((index[:, axis] >> bit) & 1) << (3 * bit + axis) for axis in range(3) for bit in range(5)
        )
        blur = np.exp(8 * DIRECTIONS @ DIRECTIONS.T) * np.sqrt(1.02 - DIRECTIONS[:, 2:] ** 2)
        image = np.arange(len(ELEVATIONS))[:, None] * AZIMUTHS + np.arange(AZIMUTHS + 1) % AZIMUTHS
        constants = {
            "index": index,
            "curve": np.argsort(morton),
            "directions": DIRECTIONS,
            "harmonics": _harmonics(),
            "blur": blur / blur.sum(0),
            "image": np.minimum(image, len(DIRECTIONS) - 1).ravel(),
            "corners": PROBES,
        }
        for name, value in constants.items():
            tensor = torch.from_numpy(value.astype(np.float32) if value.dtype.kind == "f" else value)
            self.register_buffer(name, tensor.contiguous(), persistent=False)

    def draw(self, log_share: Tensor, count: int, phase: Tensor | float = 0.5) -> Tensor:
        """(B, count) cells at even steps of the share, accumulated along a space-filling curve."""
        # Integer sums are the same on every run, which float sums on CUDA are not.
        total = log_share.gather(1, self.curve.expand_as(log_share)).exp_().mul_(2**40).long().cumsum(1)
        steps = (torch.arange(count, device=total.device) + phase) / count
        found = torch.searchsorted(total, (steps * total[:, -1:]).long())
        return self.curve[found.clamp(max=len(self.curve) - 1)]

    def forward(self, features: Features[Tensor], fields: Fields, cells: Tensor) -> Anchors:
        index, half = self.index[cells], features.half[:, None]
        relative = (index + 0.5) * (2 / CELLS) - 1
        x, y, z = index.unbind(-1)
        block = _take(features.inner.flatten(1, 3), cells >> 3)[..., : 8 * CELL_CHANNELS]
        raw = block.unflatten(-1, (-1, 8)).take_along_dim((cells & 7)[..., None, None], -1)[..., 0]
        inputs = [
            _take(fields.fine, cells >> 3),
            _take(fields.coarse, (x >> 2) * 64 + (y >> 2) * 8 + (z >> 2)),
            _take(fields.tokens, (x >> 3) * 16 + (y >> 3) * 4 + (z >> 3)),
            raw,
            (index & 1) - 0.5,
            relative,
            (half.log() + 1.2).expand_as(relative),
        ]
        described = self.describe(torch.cat([part.float() for part in inputs], -1))
        patterns, bias, response, embedding = described.split(self.outputs, -1)
        patterns = patterns.unflatten(-1, (_PATTERNS, _HARMONICS)) @ self.harmonics

        heading = F.normalize(self.directions / half, dim=-1)
        near = _march(fields.density, index, heading, 1.2, _NEAR_STEPS)
        far = _march(fields.coarse_density, index >> 1, heading, 4.0, _FAR_STEPS)
        clear = _combine(-self.spans.exp(), torch.cat([near, far], 2)).exp()
        visited = features.visited[:, None, None].expand(-1, cells.shape[1], -1, -1)
        evidence = torch.cat([3 * clear, 3 * clear[:, :, :1] @ self.blur, 2 * visited, patterns[:, :, 1:]], 2)
        hidden = _combine(self.mix.weight, evidence).add_(bias[..., None]).relu_()
        logit = _combine(self.out.weight, hidden)[:, :, 0] + patterns[:, :, 0]
        logit = logit.add(clear[:, :, 0], alpha=3) + (self.out.bias - 2)

        lean = (relative[:, :, None] / self.corners).clamp(-1, 1)
        slope, offset, blur, shadow = response.unbind(-1)
        # The nearer an anchor is to seen points, the more it needs a fine view that frames it.
        nearness = -raw[..., 0]
        response = torch.stack(
            [20 * (slope + 0.5 * nearness).exp(), offset + 1, (blur + 2 * nearness + 3).exp(), shadow.exp()],
            -1,
        )
        return Anchors(
            relative * half,
            logit.gather(2, self.image.expand(*logit.shape[:2], -1)).unflatten(-1, (len(ELEVATIONS), -1)),
            response,
            embedding,
            (0.5 + 0.5 * lean).prod(-1),
            self.corners * half,
            F.pad(fields.outer_density, (1,) * 6),
        )


def _initial_spans() -> Tensor:
    """Log weights of five optical depths over a ray's steps: the whole ray, then four stretches of it."""
    spans = torch.full((5, _NEAR_STEPS + _FAR_STEPS), -4.0)
    spans[0] = -0.5
    for row, (start, stop) in enumerate([(0, 2), (2, 6), (6, 9), (9, 14)], 1):
        spans[row, start:stop] = 0
    return spans


def _march(density: Tensor, start: Tensor, heading: Tensor, first: float, steps: int) -> Tensor:
    """(B, K, steps, M) densities, a cell apart along each heading (B, M, 3) from each start (B, K, 3)."""
    margin = int(first + steps)
    side = density.shape[1] + 2 * margin
    lengths = torch.arange(steps, device=start.device)[:, None, None] + first

    def flat(index: Tensor) -> Tensor:
        return (index[..., 0] * side + index[..., 1]) * side + index[..., 2]

    places = (
        flat(start + margin)[..., None, None] + flat((lengths * heading[:, None]).round().long())[:, None]
    )
    return F.pad(density, (margin,) * 6).flatten(1).gather(1, places.flatten(1)).view(places.shape)
