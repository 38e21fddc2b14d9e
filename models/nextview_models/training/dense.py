"""The backbone's labels and loss, from each view's true gain at each surface sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.mapping.features import Features
from nextview_models.network.anchors import cells_of
from nextview_models.network.backbone import Backbone
from nextview_models.network.readout import frustum_of, look
from nextview_models.simulation.oracle import SAMPLES, true_rri
from nextview_models.training import losses
from nextview_models.training.episodes import Snapshot

TRUE_ANCHORS, DRAWN_ANCHORS, ROWS = 32, 40, 64


class Labels(NamedTuple):
    poses: Tensor  # (B, N, 3, 4) lattice-from-camera
    frustum: Tensor  # (B, 7, 4)
    rri: Tensor  # (B, N)
    cells: Tensor  # (B, S) of the surface samples
    share: Tensor  # (B, S) of the error
    log_error: Tensor  # (B,)
    anchors: Tensor  # (B, K) cells of samples drawn by their share
    gain: Tensor  # (B, K, N) at those samples
    unblocked: Tensor  # (B, K, N) 1 where nothing but the target stands between sample and camera


class Example(NamedTuple):
    features: Features[np.ndarray]
    labels: tuple[np.ndarray, ...]


def label(rng: np.random.Generator, snapshot: Snapshot) -> Example:
    scene, lattice, now = snapshot.scene, snapshot.lattice, snapshot.now
    rows = rng.permutation(len(scene.poses))[:ROWS]
    squared, cells, share = scene.squared[rows], cells_of(lattice, scene.samples), now / now.sum()
    steps = (np.arange(TRUE_ANCHORS) + rng.random()) / TRUE_ANCHORS
    drawn = np.searchsorted(np.cumsum(share), steps).clip(max=len(now) - 1)
    labels = (
        lattice.poses(scene.poses[rows]),
        frustum_of(scene.camera, lattice.unit_m),
        true_rri(now, squared),
        np.pad(cells, (0, SAMPLES - len(now))),
        np.pad(share, (0, SAMPLES - len(now))),
        np.array(np.log(now.mean() * (scene.size_m / lattice.unit_m) ** 2), np.float32),
        cells[drawn],
        np.maximum(1 - squared[:, drawn] / now[drawn], 0).T,
        scene.unblocked(scene.samples[drawn], scene.poses[rows, :3, 3]).astype(np.float32),
    )
    return Example(snapshot.features, labels)


def stack(columns: Sequence[Sequence[np.ndarray]]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(column)) for column in zip(*columns, strict=True)]


def collate(examples: Sequence[Example]) -> tuple[Features[Tensor], Labels]:
    return Features(*stack([e.features for e in examples])), Labels(*stack([e.labels for e in examples]))


class DenseLoss(nn.Module):
    """A module, so that DistributedDataParallel can wrap it."""

    def __init__(self, backbone: Backbone, half_precision: bool) -> None:
        super().__init__()
        self.backbone, self.half_precision = backbone, half_precision

    def forward(self, features: Features[Tensor], labels: Labels, phase: Tensor) -> dict[str, Tensor]:
        with torch.autocast(phase.device.type, torch.bfloat16, enabled=self.half_precision):
            fields = self.backbone.encoder(features)
        drawn = self.backbone.anchors.draw(fields.log_share.detach(), DRAWN_ANCHORS, phase)
        anchors = self.backbone.anchors(features, fields, torch.cat([labels.anchors, drawn], 1))
        sight = look(anchors, labels.poses, labels.frustum)
        at_true, at_drawn = sight.gain.split([TRUE_ANCHORS, DRAWN_ANCHORS], 1)

        # The weights are all equal, but their gradient teaches the shares which errors change the ranking.
        log_share = fields.log_share.gather(1, drawn)
        rri = ((log_share - log_share.detach()).softmax(1)[..., None] * at_drawn).sum(1)
        valid = torch.ones_like(rri, dtype=torch.bool)
        terms = {
            "share": -(fields.log_share.gather(1, labels.cells) * labels.share).sum(1).mean(),
            "gain": F.binary_cross_entropy(at_true.clamp(1e-5, 1 - 1e-5), labels.gain),
            "unblocked": F.binary_cross_entropy(
                sight.unblocked[:, :TRUE_ANCHORS].clamp(1e-5, 1 - 1e-5), labels.unblocked
            ),
            "error": F.smooth_l1_loss(fields.log_error, labels.log_error, beta=0.3),
            "regression": losses.regression(rri, labels.rri, valid),
            "listwise": losses.listwise(rri, labels.rri, valid, 0.1),
        }
        weights = {
            "share": 0.35,
            "gain": 4.0,
            "unblocked": 3.0,
            "error": 0.1,
            "regression": 12.0,
            "listwise": 0.9,
        }
        return terms | {"loss": losses.weighted_sum(terms, weights)}
