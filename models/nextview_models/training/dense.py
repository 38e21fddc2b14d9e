"""The backbone's loss.

Anchors at true surface samples learn what each view gains there. Anchors that are drawn as in serving learn
the whole table's gains from end to end.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.mapping.features import Features
from nextview_models.network.backbone import Backbone
from nextview_models.network.coverage import Surface, attainable, tolerance_channel, within_reach
from nextview_models.network.encoder import Fields
from nextview_models.network.readout import Surroundings, visibility
from nextview_models.network.table import unpack
from nextview_models.training import losses
from nextview_models.training.labels import TRUE_ANCHORS, Labels

DRAWN_ANCHORS = 40
_WEIGHTS = {
    "share": 0.35,
    "gain": 4.0,
    "unblocked": 2.0,
    "error": 0.1,
    "regression": 12.0,
    "listwise": 0.9,
    "area": 0.3,
    "missing": 3.0,
    "unreadable": 2.0,
    "open_share": 0.3,
    "shares": 6.0,
    "covers": 5.0,
    "in_reach": 0.5,
    "coverage": 4.0,
    "chance": 10.0,
    "chance_listwise": 0.9,
}
_MUCH_OPEN = 0.08  # a state with less of its surface open counts for less


class DenseLoss(nn.Module):
    """A module, so that DistributedDataParallel can wrap it."""

    def __init__(self, backbone: Backbone, half_precision: bool) -> None:
        super().__init__()
        self.backbone, self.half_precision = backbone, half_precision

    def forward(self, features: Features[Tensor], labels: Labels, phase: Tensor) -> dict[str, Tensor]:
        with torch.autocast(phase.device.type, torch.bfloat16, enabled=self.half_precision):
            fields = self.backbone.encoder(features)
        surface = self.backbone.surface(features.inner, fields, labels.tolerance)
        around = Surroundings.of(
            fields.outer_density, self.backbone.error_anchors.corners * features.half[:, None]
        )
        terms = (
            self._error_terms(features, fields, around, labels, phase)
            | _surface_terms(surface, labels)
            | self._coverage_terms(features, fields, around, surface, labels, phase)
        )
        return terms | {"loss": losses.weighted_sum(terms, _WEIGHTS)}

    def _error_terms(
        self, features: Features[Tensor], fields: Fields, around: Surroundings, labels: Labels, phase: Tensor
    ) -> dict[str, Tensor]:
        net, present = self.backbone.error_anchors, labels.area.sum(1)
        drawn = net.draw(fields.log_share.detach().exp(), DRAWN_ANCHORS, phase)
        anchors = net(features, fields, torch.cat([labels.error_cells, drawn], 1))
        seen = visibility(anchors, around, unpack(labels.table))
        at_true, at_drawn = seen.gain.split([TRUE_ANCHORS, DRAWN_ANCHORS], 1)
        rri = (_equal_weights(fields.log_share.gather(1, drawn))[..., None] * at_drawn).sum(1)
        every = torch.ones_like(rri, dtype=torch.bool)
        return {
            "share": -(fields.log_share.gather(1, labels.cells) * labels.share).sum(1).mean(),
            "gain": _cross_entropy(at_true, labels.gain, present),
            "unblocked": _cross_entropy(seen.unblocked[:, :TRUE_ANCHORS], labels.unblocked, present),
            "error": F.smooth_l1_loss(fields.log_error, labels.log_error, beta=0.3),
            "regression": losses.regression(rri, labels.rri, every),
            "listwise": losses.listwise(rri, labels.rri, every, 0.1),
        }

    def _coverage_terms(
        self,
        features: Features[Tensor],
        fields: Fields,
        around: Surroundings,
        surface: Surface,
        labels: Labels,
        phase: Tensor,
    ) -> dict[str, Tensor]:
        net, true = self.backbone.coverage_anchors, _true_shares(labels)
        drawn = net.draw(surface.open.detach(), DRAWN_ANCHORS, phase)
        anchors = net(
            features, fields, torch.cat([labels.open_cells, drawn], 1), tolerance_channel(labels.tolerance)
        )
        covers = visibility(anchors, around, unpack(labels.table)).gain
        reach = within_reach((covers * labels.offered[:, None]).amax(2), anchors.response.spread[..., 0])

        weights = _equal_weights((surface.open.gather(1, drawn) + 1e-12).log())
        chance = (weights[..., None] * covers[:, TRUE_ANCHORS:]).sum(1)
        covered, unreadable, still_open = surface.shares.unbind(1)
        coverage = covered / attainable(
            covered, unreadable, still_open * (weights * reach[:, TRUE_ANCHORS:]).sum(1)
        )
        true_coverage = true[:, 0] / attainable(true[:, 0], true[:, 1], labels.reachable)

        importance = (true[:, 2] / _MUCH_OPEN).clamp(max=1)
        # Gains are ranked as shares of the best, so that late states teach as much as early ones.
        scale, ranked = (
            labels.chance.amax(1, keepdim=True) + 0.15,
            (importance > 0.3)[:, None].expand_as(chance),
        )
        return {
            "covers": _cross_entropy(covers[:, :TRUE_ANCHORS], labels.covers, importance),
            "in_reach": _cross_entropy(reach[:, :TRUE_ANCHORS], labels.in_reach, importance),
            "coverage": (
                F.smooth_l1_loss(coverage, true_coverage, reduction="none", beta=0.02) * true.sum(1)
            ).mean(),
            "chance": ((chance - labels.chance).square().mean(1) * importance).mean(),
            "chance_listwise": losses.listwise(chance / scale, labels.chance / scale, ranked, 0.14),
        }


def _surface_terms(surface: Surface, labels: Labels) -> dict[str, Tensor]:
    true, is_open = _true_shares(labels), labels.area * (labels.missing - labels.unreadable)
    missing = F.binary_cross_entropy_with_logits(
        surface.missing_logit.gather(1, labels.cells), labels.missing, labels.area, reduction="sum"
    )
    unreadable = F.binary_cross_entropy_with_logits(
        surface.unreadable_logit.gather(1, labels.cells >> 3),
        labels.unreadable,
        labels.area * labels.missing / (1 - true[:, :1]).clamp(min=_MUCH_OPEN),
        reduction="sum",
    )
    log_open = (surface.open.gather(1, labels.cells) + 1e-12).log() - (surface.shares[:, 2:] + 1e-9).log()
    apart = F.smooth_l1_loss(surface.shares, true, reduction="none", beta=0.02)
    return {
        "area": -(surface.log_area.gather(1, labels.cells) * labels.area).sum(1).mean(),
        "missing": missing / len(true),
        "unreadable": unreadable / len(true),
        "open_share": -((log_open * is_open).sum(1) / true[:, 2].clamp(min=_MUCH_OPEN)).mean(),
        "shares": (apart.mean(1) * true.sum(1)).mean(),
    }


def _true_shares(labels: Labels) -> Tensor:
    """(B, 3): covered, unreadable and open. All are 0 for an empty box."""
    kinds = torch.stack([1 - labels.missing, labels.unreadable, labels.missing - labels.unreadable], 1)
    return (kinds * labels.area[:, None]).sum(2)


def _equal_weights(log_share: Tensor) -> Tensor:
    """(B, K), all 1 / K. Their gradient teaches the drawn cells' shares which of them change the ranking."""
    return (log_share - log_share.detach()).softmax(1)


def _cross_entropy(chance: Tensor, true: Tensor, weight: Tensor) -> Tensor:
    """The mean over states, each with its (B,) weight."""
    each = F.binary_cross_entropy(chance * (1 - 2e-4) + 1e-4, true, reduction="none")
    return (each.flatten(1).mean(1) * weight).mean()
