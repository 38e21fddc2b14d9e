"""The part of the network that sees geometry. Heads are trained on top of it."""

from torch import Tensor, nn

from nextview_models.mapping.features import Features
from nextview_models.network.anchors import AnchorNet
from nextview_models.network.encoder import Encoder
from nextview_models.network.state import State, summarise

ANCHORS = 128


class Backbone(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder, self.anchors = Encoder(width), AnchorNet(width)

    def forward(self, features: Features[Tensor]) -> State:
        fields = self.encoder(features)
        cells = self.anchors.draw(fields.log_share, ANCHORS)
        return summarise(features, fields, self.anchors(features, fields, cells))
