"""The first stage of training: the backbone, on states that are simulated as it goes."""

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, distributed
from torch.utils.data import DataLoader, Dataset

from nextview_models.mapping.features import Features
from nextview_models.network.backbone import Backbone
from nextview_models.network.readout import visibility
from nextview_models.network.state import ERROR_ANCHORS
from nextview_models.network.table import unpack
from nextview_models.training.dense import DenseLoss
from nextview_models.training.episodes import snapshots
from nextview_models.training.labels import Example, Labels, collate, label
from nextview_models.training.loop import Stage, fit
from nextview_models.training.ranking import ranking_figures
from nextview_models.training.shards import StoredScene

_CHUNK_STEPS = 8
_VALIDATION_SCENES = 60


class _Chunks(Dataset):
    """Item i is a few steps' batches. It depends on the seed and i alone, so a run can resume exactly."""

    def __init__(self, scenes: Sequence[StoredScene], batch: int, seed: Sequence[int]) -> None:
        self.scenes, self.batch, self.seed = scenes, batch, seed

    def __getitem__(self, index: int) -> list[tuple[Features[Tensor], Labels, Tensor]]:
        rng = np.random.default_rng([*self.seed, index])
        chosen = (self.scenes[int(rng.integers(len(self.scenes)))].load() for _ in itertools.count())
        states = (label(rng, state) for scene in chosen for state in snapshots(rng, scene))
        examples = list(itertools.islice(states, _CHUNK_STEPS * self.batch))
        phases = torch.from_numpy(rng.random((_CHUNK_STEPS, self.batch, 1), np.float32))
        # Dealt out in turn, so that the states of one scan land in different batches.
        return [(*collate(examples[i::_CHUNK_STEPS]), phases[i]) for i in range(_CHUNK_STEPS)]


def _moved(
    features: Features[Tensor], labels: Labels, device: torch.device
) -> tuple[Features[Tensor], Labels]:
    return Features(*(t.to(device) for t in features)), Labels(*(t.to(device) for t in labels))


@torch.no_grad()
def validate_backbone(
    backbone: Backbone, scenes: Sequence[StoredScene], device: torch.device
) -> dict[str, float]:
    """The ranking by RRI, and by the share of the open surface that a view covers."""
    tables = []
    for stored in scenes:
        rng = np.random.default_rng(stored.number)
        examples: list[Example] = [label(rng, state) for state in snapshots(rng, stored.load())]
        features, labels = _moved(*collate(examples), device)
        state = backbone(features, labels.tolerance)
        gain = visibility(state.anchors, state.surroundings, unpack(labels.table)).gain
        predicted = gain[:, :ERROR_ANCHORS].mean(1), gain[:, ERROR_ANCHORS:].mean(1)
        tables.append(torch.stack([predicted[0], labels.rri, predicted[1], labels.chance]).cpu())
    rri, true_rri, chance, true_chance = torch.cat(tables, 1).numpy()
    by_coverage = {f"coverage_{name}": value for name, value in ranking_figures(chance, true_chance).items()}
    return ranking_figures(rri, true_rri) | by_coverage


def _has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def train_backbone(
    stage: Stage,
    backbone: Backbone,
    training: Sequence[StoredScene],
    validation: Sequence[StoredScene],
    batch: int,
    seed: int,
    workers: int,
    on_step: Callable[[int], None],
) -> None:
    device, shared = next(backbone.parameters()).device, distributed.is_initialized()
    chunks = _Chunks(training, batch, (seed, distributed.get_rank() if shared else 0))

    def batches(step: int) -> Iterator[tuple[Features[Tensor], Labels, Tensor]]:
        indices = range(step // _CHUNK_STEPS, sys.maxsize)
        loader = DataLoader(chunks, batch_size=None, sampler=indices, num_workers=workers)
        for features, labels, phase in itertools.islice(
            itertools.chain.from_iterable(loader), step % _CHUNK_STEPS, None
        ):
            yield *_moved(features, labels, device), phase.to(device)

    def validate() -> dict[str, float]:
        return validate_backbone(backbone, validation[:_VALIDATION_SCENES], device)

    fit(stage, DenseLoss(backbone, _has_fast_bfloat16(device)), batches, validate, on_step, shared)
