"""The part of the network that sees geometry. Heads are trained on top of it."""

import torch
from torch import Tensor, nn

from nextview_models.mapping.features import Features
from nextview_models.network.anchors import AnchorNet, Anchors
from nextview_models.network.coverage import SurfaceHead, tolerance_channel
from nextview_models.network.encoder import Encoder
from nextview_models.network.readout import Surroundings
from nextview_models.network.state import COVERAGE_ANCHORS, ERROR_ANCHORS, State, summarise


class Backbone(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder, self.surface = Encoder(width), SurfaceHead(width)
        self.error_anchors, self.coverage_anchors = AnchorNet(width), AnchorNet(width)

    def forward(self, features: Features[Tensor], tolerance: Tensor) -> State:
        """`tolerance` is (B,), in diagonals. Only the surface's shares and its anchors depend on it."""
        fields = self.encoder(features)
        error_cells = self.error_anchors.draw(fields.log_share.exp(), ERROR_ANCHORS)
        of_error = self.error_anchors(features, fields, error_cells)

        surface = self.surface(features.inner, fields, tolerance)
        open_cells = self.coverage_anchors.draw(surface.open, COVERAGE_ANCHORS)
        of_coverage = self.coverage_anchors(features, fields, open_cells, tolerance_channel(tolerance))

        anchors = Anchors(*(torch.cat(pair, 1) for pair in zip(of_error, of_coverage, strict=True)))
        surroundings = Surroundings.of(
            fields.outer_density, self.error_anchors.corners * features.half[:, None]
        )
        return State(anchors, surroundings, summarise(features, fields, of_error, surface.shares))
