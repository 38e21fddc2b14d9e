"""The second stage of training: the heads, on tables that the frozen backbone has scored once."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from nextview_models.network.backbone import Backbone
from nextview_models.network.heads import Heads
from nextview_models.storage import write_whole
from nextview_models.training.head_losses import SET_ROWS, HeadLoss, all_horizons, flattened, relations_of
from nextview_models.training.loop import Stage, fit
from nextview_models.training.ranking import ranking_figures
from nextview_models.training.shards import StoredScene
from nextview_models.training.tables import STATES, Tables, tabulate_scenes

_SCANS_A_FILE, _SCANS_A_BATCH = 50, 8
_VALIDATION_ROWS = 48


def stored_tables(
    folder: Path,
    backbone: Backbone,
    scenes: Sequence[StoredScene],
    scans: int,
    seed: int,
    on_scan: Callable[[int], None],
) -> Tables:
    """`folder` keeps what is finished, and must belong to this backbone alone."""
    folder.mkdir(parents=True, exist_ok=True)
    parts = []
    for first in range(0, scans, _SCANS_A_FILE):
        last = min(first + _SCANS_A_FILE, scans)
        path = folder / f"{first}-{last}.safetensors"
        if not path.exists():
            write_whole(path, save(tabulate_scenes(backbone, scenes, range(first, last), seed)._asdict()))
        parts.append(Tables(**load_file(path)))
        on_scan(last)
    return Tables(*map(torch.cat, zip(*parts, strict=True)))


@torch.no_grad()
def validate_heads(heads: Heads, tables: Tables) -> dict[str, float]:
    device, rows = next(heads.parameters()).device, _VALIDATION_ROWS
    flat = flattened(Tables(*(t.to(device) for t in tables)))
    estimate, true = heads.rri(flat.tokens[:, :rows], flat.context), flat.rri[:, :rows]
    every = torch.ones_like(true, dtype=torch.bool)
    policy = heads.policy(flat.tokens[:, :rows], estimate.rri, every, relations_of(flat, rows))
    figures = ranking_figures(estimate.rri.cpu().numpy(), true.cpu().numpy())
    figures["coverage"] = float(((estimate.low <= true) & (true <= estimate.high)).float().mean())
    by_policy = ranking_figures(policy.cpu().numpy(), true.cpu().numpy())
    figures |= {f"policy_{name}": by_policy[name] for name in ("spearman", "regret")}
    labelled = flat.q[:, 1].isfinite() & flat.moves
    if (usable := labelled.sum(1) > 1).any():
        rri = heads.rri(flat.tokens, flat.context).rri
        q3 = all_horizons(heads.value, flat, rri)[:, 2] if heads.value else rri
        exact, chosen = (
            torch.where(labelled, flat.q[:, 1], -1),
            torch.where(labelled, q3, -1).argmax(1, keepdim=True),
        )
        figures["q3_regret"] = float((exact.amax(1) - exact.gather(1, chosen)[:, 0])[usable].mean())
    return figures


def train_heads(
    stage: Stage,
    heads: Heads,
    training: Tables,
    validation: Tables,
    seed: int,
    on_step: Callable[[int], None],
) -> dict[str, float]:
    """Returns the figures on `validation`."""
    device = next(heads.parameters()).device

    def batches(first: int) -> Iterator[tuple[Tables, Tensor]]:
        for step in itertools.count(first):
            rng = np.random.default_rng([seed, 2, step])
            scans = torch.from_numpy(rng.integers(len(training.rri), size=_SCANS_A_BATCH))
            states = _SCANS_A_BATCH * STATES
            valid = torch.from_numpy(rng.random((states, SET_ROWS)) < rng.uniform(0.1, 1.6, (states, 1)))
            yield Tables(*(t[scans].to(device) for t in training)), valid.to(device)

    fit(stage, HeadLoss(heads), batches, lambda: validate_heads(heads, validation), on_step)
    return validate_heads(heads, validation)
