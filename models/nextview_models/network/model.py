"""The whole network, and its forward pass over a batch of tables."""

from typing import NamedTuple

from torch import Tensor, nn

from nextview_models.network.backbone import Backbone
from nextview_models.network.config import Config
from nextview_models.network.heads import Estimate, Heads
from nextview_models.network.lookahead import Plans, outlook
from nextview_models.network.readout import Visibility, visibility
from nextview_models.network.state import ERROR_ANCHORS, State
from nextview_models.network.table import Table
from nextview_models.network.tokens import candidate_tokens


class Scores(NamedTuple):
    estimate: Estimate
    q: Tensor  # (B, N)
    tokens: Tensor
    visibility: Visibility  # at all of the anchors


class Network(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.backbone, self.heads = config, Backbone(config.width), Heads(config)

    def forward(self, state: State, table: Table, plans: Plans | None) -> Scores:
        """Without `plans`, every horizon is taken to be 1. Nothing here waits for the device."""
        at_anchors = visibility(state.anchors, state.surroundings, table)
        of_error = at_anchors.first(ERROR_ANCHORS)
        tokens = candidate_tokens(state, table, of_error)
        estimate = self.heads.rri(tokens, state.context)
        q = estimate.rri
        if plans and self.heads.value:
            q = self.heads.value(tokens, state.context, q, outlook(of_error.gain, table, plans), table.budget)
        return Scores(estimate, q, tokens, at_anchors)
