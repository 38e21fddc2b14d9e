"""How much of the target's surface is within the tolerance of a reading, and where the rest lies."""

from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.mapping import features as layout
from nextview_models.network.encoder import Fields, cell_channel
from nextview_models.network.layers import zeroed

DEFAULT_TOLERANCE = 0.01  # diagonals
_HIDDEN = 48
_CELL_SQUARED = 1e-4  # distances are known to about this, in squared diagonals
# Before any training: a cell is missing if it lies beyond the tolerance, and nothing is unreadable.
_MISSING_SLOPE, _UNREADABLE_LOGIT = 4.0, -5.0
# Keeps coverage and its gains defined where nothing has been seen, and no pose can see anything.
_LEAST_SURFACE = 1e-3

Array = TypeVar("Array")


class Surface(NamedTuple):
    """For each of the V cells. A block's cells share one `unreadable_logit`."""

    log_area: Tensor  # (B, V) of its share of the outer surface
    missing_logit: Tensor  # (B, V) that its surface is not within the tolerance of a reading
    unreadable_logit: Tensor  # (B, V / 8) that, if missing, it was looked at and returned no depth
    open: Tensor  # (B, V) its share of the surface that is missing, and not unreadable
    shares: Tensor  # (B, 3) of the whole surface: covered, unreadable and open


class SurfaceHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.learned, self.given = nn.Linear(width, _HIDDEN), nn.Linear(layout.CHANNELS, _HIDDEN, bias=False)
        self.outputs = [8, 8, 1, 1]  # areas, missing logits, their slope in the tolerance, unreadable
        self.out = zeroed(nn.Linear(_HIDDEN, sum(self.outputs)))
        # Weights of a cell's own channels on its area and its missing logit, shared by a block's 8 cells.
        self.own = nn.Parameter(torch.zeros(2, len(layout.CELL_CHANNELS)))
        self.tolerance = nn.Parameter(torch.zeros(_HIDDEN))

    def forward(self, inner: Tensor, fields: Fields, tolerance: Tensor) -> Surface:
        """`tolerance` is (B,), in diagonals."""
        inner, looseness = inner.flatten(1, 3), (tolerance / DEFAULT_TOLERANCE).log()[:, None, None]
        hidden = F.relu(self.learned(fields.fine.float()) + self.given(inner) + looseness * self.tolerance)
        area, missing, slope, unreadable = self.out(hidden).split(self.outputs, -1)
        own_area, own_missing = (inner @ self._own_matrix()).chunk(2, -1)

        beyond = cell_channel(inner, layout.DISTANCE) - tolerance_channel(tolerance)[:, None, None]
        missing = missing + own_missing + _MISSING_SLOPE * beyond + slope * looseness
        log_area = (fields.log_area + area + own_area).flatten(1).log_softmax(1)
        unreadable = unreadable + _UNREADABLE_LOGIT

        lacking = log_area.exp().view_as(missing) * missing.sigmoid()
        still_open = (lacking * (-unreadable).sigmoid()).flatten(1)
        all_lacking, all_open = lacking.sum((1, 2)), still_open.sum(1)
        shares = torch.stack([1 - all_lacking, all_lacking - all_open, all_open], 1).clamp(min=0)
        return Surface(log_area, missing.flatten(1), unreadable[..., 0], still_open, shares)

    def _own_matrix(self) -> Tensor:
        """(CHANNELS, 16): each cell channel's weight, on a diagonal for each of the two outputs."""
        eye, matrix = torch.eye(8, device=self.own.device), self.own.new_zeros(layout.CHANNELS, 16)
        for index, start in enumerate(layout.CELL_CHANNELS):
            matrix[start : start + 8] = torch.kron(self.own[None, :, index].contiguous(), eye)
        return matrix


def tolerance_channel(tolerance: Tensor) -> Tensor:
    """A tolerance on the scale of the DISTANCE channel."""
    return layout.distance_channel((tolerance**2 + _CELL_SQUARED).log())


def within_reach(peak: Array, spread: Array) -> Array:
    """The chance that some pose of a table sees an anchor: 1 - (1 - peak)^spread.

    `peak` is the chance for the likeliest pose, and `spread` how many independent tries a table is worth.
    A copy of a row changes neither. Takes arrays or tensors.
    """
    return 1 - (1 - 0.9999 * peak) ** spread  # type: ignore[operator]


def attainable(covered: Array, unreadable: Array, reachable: Array) -> Array:
    """The surface that coverage is a share of: what was seen, looked at in vain, or could still be seen."""
    return (covered + unreadable + reachable).clip(min=_LEAST_SURFACE)  # type: ignore[operator]
