"""The whole network, and its forward pass over a batch of tables."""

from typing import NamedTuple

from torch import Tensor, nn

from nextview_models.network.backbone import Backbone
from nextview_models.network.config import Config
from nextview_models.network.heads import Estimate, Heads
from nextview_models.network.lookahead import Plans, outlook
from nextview_models.network.readout import Sight, look
from nextview_models.network.state import State
from nextview_models.network.table import Table
from nextview_models.network.tokens import candidate_tokens


class Scores(NamedTuple):
    estimate: Estimate
    q: Tensor  # (B, N)
    tokens: Tensor
    sight: Sight


class Network(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.backbone, self.heads = config, Backbone(config.width), Heads(config)

    def forward(self, state: State, table: Table, plans: Plans | None) -> Scores:
        """Without `plans`, every horizon is taken to be 1. Nothing here waits for the device."""
        sight = look(state.anchors, table.poses, table.frustum)
        tokens = candidate_tokens(state, table, sight)
        estimate = self.heads.rri(tokens, state.context)
        q = estimate.rri
        if plans and self.heads.value:
            ahead = outlook(sight.gain, table.poses[..., 3], plans, table.budget)
            q = self.heads.value(tokens, state.context, q, ahead, table.budget)
        return Scores(estimate, q, tokens, sight)
