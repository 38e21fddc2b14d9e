"""What is kept on the device between calls, for one target of one scene."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nextview_models.mapping.features import Features
from nextview_models.network.anchors import Anchors
from nextview_models.network.encoder import Fields
from nextview_models.network.layers import sum_blocks


class Context(NamedTuple):
    """The state as the heads see it."""

    summary: (
        Tensor  # (B, 8) log D, half sides of the lattice, the centroid of the error, how much was visited
    )
    octants: Tensor  # (B, 8, C) of the map
    visited: Tensor  # (B, M)
    memory: Tensor  # (B, 3, 3) directional memory with unit trace, weighted by where the error lies
    recent: Tensor  # (B, 32, 6) centre and optical axis of the latest views


class State(NamedTuple):
    anchors: Anchors
    context: Context

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for part in self for tensor in part)


def summarise(features: Features[Tensor], fields: Fields, anchors: Anchors) -> State:
    summary = [
        fields.log_error[:, None],
        features.half,
        anchors.position.mean(1),
        features.visited.mean(1, keepdim=True),
    ]
    share = sum_blocks(fields.log_share.exp().view(-1, 16, 16, 16, 8), 4).sum(-1).flatten(1)
    trace = features.memory.diagonal(dim1=2, dim2=3).sum(-1) + 1e-6
    memory = (features.memory * (share / trace)[..., None, None]).sum(1)
    octants = sum_blocks(fields.tokens.unflatten(1, (4, 4, 4)), 2).flatten(1, 3) / 8
    return State(anchors, Context(torch.cat(summary, 1), octants, features.visited, memory, features.recent))


def join(states: Sequence[State]) -> State:
    """One batch from several."""
    if len(states) == 1:
        return states[0]
    anchors, contexts = zip(*states, strict=True)
    return State(
        Anchors(*map(torch.cat, zip(*anchors, strict=True))),
        Context(*map(torch.cat, zip(*contexts, strict=True))),
    )
