"""The state encoder: where the remaining error lies, and what would block a view of it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.mapping import features as layout
from nextview_models.mapping.features import Features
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

_OUTER_WIDTH = 48


class Fields(NamedTuple):
    """Dense predictions. Cells are numbered block by block, as in `Features.inner`."""

    log_share: Tensor  # (B, 32^3) the log of each cell's share of the remaining error
    log_error: Tensor  # (B,) the log of D, in squared box diagonals
    density: Tensor  # (B, 32, 32, 32) optical depth of a cell
    coarse_density: Tensor  # (B, 16, 16, 16)
    outer_density: Tensor  # (B, 32, 32, 32) optical depth per diagonal, on the outer lattice
    fine: Tensor  # (B, 16^3, C)
    coarse: Tensor  # (B, 8^3, 2C)
    tokens: Tensor  # (B, 4^3, 4C)


class OuterEncoder(nn.Module):
    """Completes walls and clutter from the parts that were seen, and prices the space that was not."""

    def __init__(self) -> None:
        super().__init__()
        inputs = 64 * layout.OUTER_CHANNELS
        self.body = nn.Sequential(
            nn.Linear(inputs, _OUTER_WIDTH), *(Convolution(_OUTER_WIDTH) for _ in range(3))
        )
        self.cells, self.skip = nn.Linear(_OUTER_WIDTH, 64), zeroed(nn.Linear(inputs, 64, bias=False))
        self.prior = nn.Parameter(torch.tensor([-3.5, 3.0, -3.0, 2.5]))

    def forward(self, outer: Tensor) -> tuple[Tensor, Tensor]:
        """The density of each cell, and features of each octant."""
        hidden = F.relu(self.body(outer))
        # The prior weighs each cell's own evidence, which is a diagonal in each channel of the skip's matrix.
        own = torch.kron(F.pad(self.prior[1:], (1, 0))[None], torch.eye(64, device=outer.device))
        logit = (self.cells(hidden) + F.linear(outer, self.skip.weight + own)).float() + self.prior[0]
        octants = fold(sum_blocks(hidden, 2) / 8, 2)
        return unfold(F.softplus(logit).mul(5).mul_(outer[..., :64]), 4)[..., 0], octants


class Encoder(nn.Module):
    """A U-Net on the target's lattice with attention at its waist."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inputs, middle, waist = 8 * layout.CELL_CHANNELS + layout.BLOCK_CHANNELS, 2 * width, 4 * width
        self.fine_in = nn.Sequential(nn.Linear(inputs, width), Mirror(width), Convolution(width))
        self.coarse_in = nn.Sequential(
            nn.Linear(8 * width, middle), Convolution(middle), Mirror(middle), Convolution(middle)
        )
        self.waist_in = nn.Linear(8 * middle, waist)
        self.places = nn.Parameter(0.3 * torch.randn(1, 72, waist))
        self.waist = nn.Sequential(*(Attention(waist, 4) for _ in range(3)), nn.LayerNorm(waist))
        self.to_coarse, self.to_fine = nn.Linear(waist, 8 * middle), nn.Linear(middle, 8 * width)
        self.coarse_out = nn.Sequential(Convolution(middle), Convolution(middle))
        self.fine_out = Convolution(width)
        self.cells, self.skip = nn.Linear(width, 17), nn.Linear(inputs, 17)
        self.error = mlp(waist, 32, 1)

        self.outer, self.outer_token = OuterEncoder(), nn.Linear(8 * _OUTER_WIDTH, waist)

    def forward(self, features: Features[Tensor]) -> Fields:
        outer_density, octants = self.outer(features.outer)
        fine = self.fine_in(features.inner)
        coarse = self.coarse_in(fold(F.relu(fine), 2))
        tokens = [
            self.waist_in(fold(F.relu(coarse), 2)).flatten(1, 3),
            self.outer_token(octants).flatten(1, 3),
        ]
        waist = self.waist(torch.cat(tokens, 1) + self.places)[:, :64]
        coarse = F.relu(self.coarse_out(coarse + unfold(self.to_coarse(waist).unflatten(1, (4, 4, 4)), 2)))
        fine = F.relu(self.fine_out(fine + unfold(self.to_fine(coarse), 2)))

        area, density, coarse_density = (
            (self.cells(fine) + self.skip(features.inner)).float().split([8, 8, 1], -1)
        )
        log_squared, hidden, *_, seen, _ = features.inner[..., : 8 * layout.CELL_CHANNELS].split(8, -1)
        # A cell's error is its area of surface, which is learned, times a squared distance, which is known.
        log_mass = (area + log_squared / layout.LOG_DISTANCE_SCALE).flatten(1)
        log_share = log_mass.log_softmax(1)
        total = (log_mass[:, 0] - log_share[:, 0]).detach()
        return Fields(
            log_share,
            total - 15 + self.error(waist.mean(1))[:, 0].float(),
            unfold(F.softplus(density + hidden + seen - 2.5), 2)[..., 0],
            F.softplus(coarse_density[..., 0] + (hidden + seen).mean(-1) - 2.5),
            outer_density,
            fine.flatten(1, 3),
            coarse.flatten(1, 3),
            waist,
        )
