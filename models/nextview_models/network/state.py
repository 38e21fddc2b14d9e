"""What is kept on the device between calls, for one target of one scene."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nextview_models.mapping.features import BLOCKS, Features
from nextview_models.mapping.memory import PARTS_A_SIDE
from nextview_models.network.anchors import Anchors
from nextview_models.network.encoder import Fields
from nextview_models.network.layers import sum_blocks
from nextview_models.network.readout import Surroundings

# A state's first anchors hold equal shares of the error, and the others of the surface that is still open.
ERROR_ANCHORS, COVERAGE_ANCHORS = 128, 96
# The columns of `Context.summary`.
LOG_ERROR, HALF, CENTROID, VISITED, SUMMARY_WIDTH = 0, slice(1, 4), slice(4, 7), 7, 8
_VISITED_SCALE = 1 / 145  # about a mean over the directions that are not from below


class Context(NamedTuple):
    """The state as the heads see it."""

    summary: Tensor  # (B, SUMMARY_WIDTH) log D, the lattice's half sides, the error's centroid, views so far
    octants: Tensor  # (B, 8, C) of the map
    visited: Tensor  # (B, M)
    scatter: Tensor  # (B, 3, 3) of the earlier directions, with unit trace, weighted by where the error lies
    recent: Tensor  # (B, 32, 6) centre and optical axis of the latest views
    shares: Tensor  # (B, 3) of the surface: covered, unreadable and open


class State(NamedTuple):
    anchors: Anchors
    surroundings: Surroundings
    context: Context

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for part in self for tensor in part)


def summarise(features: Features[Tensor], fields: Fields, of_error: Anchors, shares: Tensor) -> Context:
    summary = [
        fields.log_error[:, None],
        features.half,
        of_error.position.mean(1),
        features.visited.sum(1, keepdim=True) * _VISITED_SCALE,
    ]
    by_block = fields.log_share.exp().view(-1, BLOCKS, BLOCKS, BLOCKS, 8)
    by_part = sum_blocks(by_block, BLOCKS // PARTS_A_SIDE).sum(-1).flatten(1)
    trace = features.scatter.diagonal(dim1=2, dim2=3).sum(-1) + 1e-6
    scatter = (features.scatter * (by_part / trace)[..., None, None]).sum(1)
    octants = sum_blocks(fields.tokens.unflatten(1, (4, 4, 4)), 2).flatten(1, 3) / 8
    return Context(torch.cat(summary, 1), octants, features.visited, scatter, features.recent, shares)


def join(states: Sequence[State]) -> State:
    """One batch from several."""
    if len(states) == 1:
        return states[0]
    parts = zip(*states, strict=True)
    return State(*(type(some[0])(*map(torch.cat, zip(*some, strict=True))) for some in parts))
