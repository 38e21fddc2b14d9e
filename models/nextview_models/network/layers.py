"""Layers on channels-last lattices, (B, X, Y, Z, C)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def mlp(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width_in, width_out in pairwise(widths):
        layers += [nn.Linear(width_in, width_out), nn.SiLU()]
    return nn.Sequential(*layers[:-1])


def zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def fold(x: Tensor, side: int) -> Tensor:
    """Each block of side^3 cells becomes one cell with side^3 times the channels."""
    batch, n = x.shape[0], x.shape[1] // side
    blocks = x.reshape(batch, n, side, n, side, n, side, -1).permute(0, 1, 3, 5, 2, 4, 6, 7)
    return blocks.reshape(batch, n, n, n, -1)


def unfold(x: Tensor, side: int) -> Tensor:
    """The inverse of `fold`."""
    batch, n = x.shape[:2]
    cells = x.reshape(batch, n, n, n, side, side, side, -1).permute(0, 1, 4, 2, 5, 3, 6, 7)
    return cells.reshape(batch, n * side, n * side, n * side, -1)


def sum_blocks(x: Tensor, side: int) -> Tensor:
    """The sum over each block of side^3 cells. One axis at a time is much the quicker way."""
    for axis in (1, 2, 3):
        x = x.unflatten(axis, (-1, side)).sum(axis + 1)
    return x


class _Filter(nn.Linear):
    """A convolution on (B, C, X, Y, Z) whose weight is a matrix, which is what the Muon optimiser takes."""

    def __init__(self, channels: int, size: tuple[int, int, int]) -> None:
        super().__init__(math.prod(size) * channels, channels)
        self.size, self.padding = size, [side // 2 for side in size]

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(self.out_features, *self.size, -1).permute(0, 4, 1, 2, 3)
        if x.is_cpu and len(x) == 1 and x.dtype == weight.dtype and torch.backends.mkldnn.is_available():
            # conv3d passes oneDNN over for a batch of one, and is then ten times slower.
            return torch.mkldnn_convolution(x, weight, self.bias, self.padding, (1, 1, 1), (1, 1, 1), 1)
        return F.conv3d(x, weight, self.bias, padding=self.padding)


class Convolution(nn.Module):
    """A residual 3x3x3 convolution, as a level 3x3 and then an upright 3: under half the arithmetic."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.level, self.upright = _Filter(channels, (3, 3, 1)), _Filter(channels, (1, 1, 3))

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.level(F.relu(x).permute(0, 4, 1, 2, 3)).relu_()
        return self.upright(hidden).permute(0, 2, 3, 4, 1).add_(x)


class Mirror(nn.Module):
    """Shows each cell its reflections in the box's upright planes, as most made things are symmetric."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.thin = nn.Linear(channels, channels // 4)
        self.mix = nn.Linear(3 * (channels // 4), channels)

    def forward(self, x: Tensor) -> Tensor:
        thin = self.thin(F.relu(x))
        return x + self.mix(torch.cat([thin.flip(1), thin.flip(2), thin.flip(1, 2)], -1))


class Attention(nn.Module):
    """A pre-norm transformer block: queries (B, N, C) read a context (B, T, C), or each other."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.feed = mlp(width, 2 * width, width)

    def forward(self, x: Tensor, context: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
        """`bias` (B, heads, N, T) is added to the logits; -inf is a hard mask."""
        normed = self.norms[0](x)
        query = self.query(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        pairs = self.key_value(normed if context is None else context).unflatten(-1, (2, self.heads, -1))
        key, value = pairs.permute(2, 0, 3, 1, 4)
        # Written out: on so few tokens, the fused kernel's backward pass is several times slower on a CPU.
        logits = query * query.shape[-1] ** -0.5 @ key.transpose(2, 3)
        weights = (logits if bias is None else logits + bias).softmax(-1)
        x = x + self.out((weights @ value).transpose(1, 2).flatten(2))
        return x + self.feed(self.norms[1](x))
