"""The weights of a checkpoint of format 1, in today's network. What is new starts at no effect."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from nextview_models.mapping.lattice import AZIMUTHS, DIRECTIONS
from nextview_models.network.anchors import HARMONICS, PATTERNS, harmonics
from nextview_models.network.model import Network

_NEW_DIRECTIONS = 3 * AZIMUTHS  # the three lowest rings
_NEW_DIRECTIONS_WEIGHT = 0.1  # in the fit of the old patterns, which were constant below their lowest ring
_PATTERN_LAYER = "backbone.anchors.describe.4."


def from_format_1(old: dict[str, Tensor], network: Network) -> dict[str, Tensor]:
    """A state dict for `network`, which must be freshly made: the weights that `old` lacks are its own."""
    weights = network.state_dict()
    for name, tensor in old.items():
        if name.startswith(_PATTERN_LAYER):
            tensor = _on_all_directions(tensor)
        if name.endswith("history.weight"):
            tensor = F.pad(tensor, (_NEW_DIRECTIONS, 0))
        # The one set of anchors becomes both. New inputs and outputs come last in their layers.
        for new_name in {
            name.replace(".anchors.", kind) for kind in (".error_anchors.", ".coverage_anchors.")
        }:
            grown = torch.zeros_like(weights[new_name])
            grown[tuple(map(slice, tensor.shape))] = tensor
            weights[new_name] = grown
    return weights


def _on_all_directions(layer: Tensor) -> Tensor:
    """The rows that give the patterns, changed to the basis that spans the whole sphere."""
    old_basis = harmonics(DIRECTIONS[_NEW_DIRECTIONS:])
    extended = np.hstack([np.tile(old_basis[:, :AZIMUTHS], _NEW_DIRECTIONS // AZIMUTHS), old_basis])
    weight = np.where(np.arange(len(DIRECTIONS)) < _NEW_DIRECTIONS, _NEW_DIRECTIONS_WEIGHT, 1)
    change = np.linalg.lstsq((harmonics(DIRECTIONS) * weight).T, (extended * weight).T, rcond=None)[0]
    patterns = (
        torch.block_diag(*[torch.from_numpy(change).float()] * PATTERNS) @ layer[: PATTERNS * HARMONICS]
    )
    return torch.cat([patterns, layer[PATTERNS * HARMONICS :]])
