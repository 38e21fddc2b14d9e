"""The state encoder: where surface lies, how much of it is still missing, and what would block a view of it.

Shapes: B states, C the network's width, V = 32^3 cells, numbered block by block as in `Features.inner`.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.mapping import features as layout
from nextview_models.mapping.features import Features
from nextview_models.mapping.lattice import CELLS, OUTER_EDGE, OUTER_KNEE
from nextview_models.network.layers import (
    Attention,
    Convolution,
    Mirror,
    fold,
    mlp,
    sum_blocks,
    unfold,
    zeroed,
)

# How far `near_density` and `far_density` reach beyond the inner lattice, in their own cells.
NEAR_MARGIN, FAR_MARGIN = 7, 12
_OUTER_WIDTH = 48
_OUTER_CELLS = 64  # in a block
_OUTER_DENSITY_SCALE = 5  # optical depth per diagonal, at a logit of about 0.5
_TOKENS, _OCTANTS = 64, 8
_EMPTY_LOGIT = -2.5  # a cell blocks little, until it is hidden or seen to hold surface
_LOG_ERROR_SHIFT = -15  # turns a sum over the cells' untrained areas into about a mean


class Fields(NamedTuple):
    """Dense predictions."""

    log_share: Tensor  # (B, V) the log of each cell's share of the remaining error
    log_error: Tensor  # (B,) the log of D, in squared box diagonals
    log_area: Tensor  # (B, 16^3, 8) of the surface in each cell, up to a constant
    near_density: Tensor  # (B, 46, 46, 46) optical depth of an inner cell, with an empty margin
    far_density: Tensor  # (B, 40, 40, 40) of an inner block, with the surroundings in the margin
    outer_density: Tensor  # (B, 32, 32, 32) optical depth per diagonal, on the outer lattice
    fine: Tensor  # (B, 16^3, C)
    coarse: Tensor  # (B, 8^3, 2C)
    tokens: Tensor  # (B, 4^3, 4C)


def cell_channel(inner: Tensor, start: int) -> Tensor:
    """(..., 8): one of `layout.CELL_CHANNELS`, for each cell of the blocks."""
    return inner[..., start : start + 8]


class OuterEncoder(nn.Module):
    """Completes walls and clutter from the parts that were seen, and guesses at the space that was not."""

    def __init__(self) -> None:
        super().__init__()
        inputs = layout.OUTER_CHANNELS
        self.body = nn.Sequential(
            nn.Linear(inputs, _OUTER_WIDTH), *(Convolution(_OUTER_WIDTH) for _ in range(3))
        )
        self.cells = nn.Linear(_OUTER_WIDTH, _OUTER_CELLS)
        self.skip = zeroed(nn.Linear(inputs, _OUTER_CELLS, bias=False))
        # A bias, then the weights of a cell's own SOLID, FREE and JUST_BEHIND.
        self.prior = nn.Parameter(torch.tensor([-3.5, 3.0, -3.0, 2.5]))

    def forward(self, outer: Tensor) -> tuple[Tensor, Tensor]:
        """The density of each cell, and features of each octant."""
        hidden = F.relu(self.body(outer))
        # The prior weighs each cell's own evidence, which is a diagonal in each channel of the skip's matrix.
        own = torch.kron(F.pad(self.prior[1:], (1, 0))[None], torch.eye(_OUTER_CELLS, device=outer.device))
        logit = (self.cells(hidden) + F.linear(outer, self.skip.weight + own)).float() + self.prior[0]
        outside = outer[..., layout.OUTSIDE : layout.OUTSIDE + _OUTER_CELLS]
        density = F.softplus(logit).mul(_OUTER_DENSITY_SCALE).mul_(outside)
        return unfold(density, 4)[..., 0], fold(sum_blocks(hidden, 2) / 8, 2)


class Encoder(nn.Module):
    """A U-Net on the target's lattice, with attention at its waist."""

    def __init__(self, width: int) -> None:
        super().__init__()
        middle, waist = 2 * width, 4 * width
        self.fine_in = nn.Sequential(nn.Linear(layout.CHANNELS, width), Mirror(width), Convolution(width))
        self.coarse_in = nn.Sequential(
            nn.Linear(8 * width, middle), Convolution(middle), Mirror(middle), Convolution(middle)
        )
        self.waist_in = nn.Linear(8 * middle, waist)
        self.places = nn.Parameter(0.3 * torch.randn(1, _TOKENS + _OCTANTS, waist))
        self.waist = nn.Sequential(*(Attention(waist, 4) for _ in range(3)), nn.LayerNorm(waist))
        self.to_coarse, self.to_fine = nn.Linear(waist, 8 * middle), nn.Linear(middle, 8 * width)
        self.coarse_out = nn.Sequential(Convolution(middle), Convolution(middle))
        self.fine_out = Convolution(width)
        self.outputs = [8, 8, 1]  # of a block: its cells' areas, their densities, and its own density
        self.cells = nn.Linear(width, sum(self.outputs))
        self.skip = nn.Linear(layout.CHANNELS, sum(self.outputs))
        self.error = mlp(waist, 32, 1)

        self.outer, self.outer_token = OuterEncoder(), nn.Linear(8 * _OUTER_WIDTH, waist)
        self.neighbour_weight = nn.Parameter(torch.zeros(()))

    def forward(self, features: Features[Tensor]) -> Fields:
        outer_density, octants = self.outer(features.outer)
        fine, coarse, waist = self._u_net(features.inner, octants)
        outputs = (self.cells(fine) + self.skip(features.inner)).float().flatten(1, 3)
        log_area, density, block_density = outputs.split(self.outputs, -1)
        inner = features.inner.flatten(1, 3)

        # A cell's error is its area of surface, which is learned, times a squared distance, which is known.
        log_mass = (log_area + cell_channel(inner, layout.DISTANCE) / layout.LOG_DISTANCE_SCALE).flatten(1)
        log_share = log_mass.log_softmax(1)
        log_total = (log_mass[:, 0] - log_share[:, 0]).detach()
        log_error = log_total + _LOG_ERROR_SHIFT + self.error(waist.mean(1))[:, 0].float()

        prior = cell_channel(inner, layout.HIDDEN) + cell_channel(inner, layout.SEEN) + _EMPTY_LOGIT
        blocks = (layout.BLOCKS,) * 3
        near = unfold(F.softplus(density + prior).unflatten(1, blocks), 2)[..., 0]
        far = F.softplus(block_density[..., 0] + prior.mean(-1)).unflatten(1, blocks)
        return Fields(
            log_share=log_share,
            log_error=log_error,
            log_area=log_area,
            near_density=F.pad(near, (NEAR_MARGIN,) * 6),
            far_density=F.pad(far, (FAR_MARGIN,) * 6) + self._neighbours(outer_density, features.half),
            outer_density=outer_density,
            fine=fine.flatten(1, 3),
            coarse=coarse.flatten(1, 3),
            tokens=waist,
        )

    def _u_net(self, inner: Tensor, octants: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features of the 16^3 blocks, of 8^3 coarse cells, and of 4^3 tokens."""
        fine = self.fine_in(inner)
        coarse = self.coarse_in(fold(F.relu(fine), 2))
        tokens = [
            self.waist_in(fold(F.relu(coarse), 2)).flatten(1, 3),
            self.outer_token(octants).flatten(1, 3),
        ]
        waist = self.waist(torch.cat(tokens, 1) + self.places)[:, :_TOKENS]
        coarse = F.relu(self.coarse_out(coarse + unfold(self.to_coarse(waist).unflatten(1, (4, 4, 4)), 2)))
        return F.relu(self.fine_out(fine + unfold(self.to_fine(coarse), 2))), coarse, waist

    def _neighbours(self, outer_density: Tensor, half: Tensor) -> Tensor:
        """The outer density on the grid of `far_density`, so that each anchor's rays meet what is near it."""
        side = layout.BLOCKS + 2 * FAR_MARGIN
        along = (
            (torch.arange(side, device=half.device) + (1 - side) / 2) * (2 / layout.BLOCKS) * half[..., None]
        )
        cell = ((along / (along.abs() + OUTER_KNEE) / OUTER_EDGE + 1) * (CELLS / 2)).long()
        # Sampled one axis at a time, as a product with a matrix that picks each row's cell.
        pick = (cell[..., None] == torch.arange(CELLS, device=half.device)).float()
        density = outer_density * (self.neighbour_weight / _OUTER_DENSITY_SCALE)
        for axis in range(3):
            density = (pick[:, axis] @ density.flatten(2)).unflatten(2, density.shape[2:]).permute(0, 2, 3, 1)
        return density
