"""A training run: a folder that holds all that is needed to resume it, and in the end a checkpoint."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from nextview_models.checkpoint import load_checkpoint, save_checkpoint
from nextview_models.network.config import RUNGS
from nextview_models.network.model import Network
from nextview_models.training.backbone_stage import train_backbone
from nextview_models.training.head_stage import stored_tables, train_heads
from nextview_models.training.loop import Stage, is_first_process
from nextview_models.training.manifest import claim_folder, fingerprint
from nextview_models.training.shards import split
from nextview_models.training.tables import Tables

# Given a task's name and size, returns a function that takes how much of it is done.
Progress = Callable[[str, int], Callable[[int], None]]

_HEAD_LEARNING_RATE = 2e-3
# The small layers at the end of the backbone take larger steps than its encoder.
_BOOSTS = {"surface": 5.0, "coverage_anchors": 2.0, "error_anchors": 1.5}


@dataclass(frozen=True)
class Recipe:
    steps: int  # of the backbone
    batch: int
    learning_rate: float
    scans: int  # that the heads are trained on
    head_steps: int
    seed: int


def claim_run(folder: Path, settings: Mapping[str, Any]) -> None:
    """Refuses to resume the run in `folder` with other `settings` than it was begun with."""
    claim_folder(folder / "run.json", settings, work="**/*.state")


class Run:
    def __init__(
        self,
        folder: Path,
        data: Sequence[Path],
        recipe: Recipe,
        start: Path | None,
        device: torch.device,
        progress: Progress,
    ) -> None:
        """`start` is a checkpoint to go on from."""
        self.folder, self._recipe, self._progress, self._device = folder, recipe, progress, device
        self._training, self._validation = split(data)
        torch.manual_seed(recipe.seed)
        loaded = load_checkpoint(start) if start else None
        self._network = (loaded.network if loaded else Network(RUNGS["A0"])).to(device)
        self._network.config = replace(self._network.config, completed_walls=True)
        self._start = loaded.sha256 if loaded else None
        if is_first_process():
            self._data = fingerprint(dict.fromkeys(s.path for s in self._validation + self._training))
            # More steps go on from the saved state, and heads with other settings are trained anew.
            settings = {
                "seed": recipe.seed,
                "starting checkpoint": self._start,
                "data": self._data,
                "batch": recipe.batch,
                "learning rate": recipe.learning_rate,
            }
            claim_run(folder, settings)
        self._tables: tuple[Path, Tables, Tables] | None = None

    def fit_backbone(self, workers: int) -> None:
        recipe = self._recipe
        stage = Stage(
            "backbone", self.folder, recipe.steps, recipe.learning_rate, adam_boost=2, boosts=_BOOSTS
        )
        on_step = self._progress("backbone", recipe.steps)
        scenes = self._training, self._validation
        train_backbone(stage, self._network.backbone, *scenes, recipe.batch, recipe.seed, workers, on_step)

    def fit_heads(self, rung: str, seed: int, path: Path, afresh: bool = False) -> dict[str, float]:
        """Writes a checkpoint to `path`, and returns its figures on the validation scenes."""
        folder, training, validation = self._tables = self._tables or self._tabulate()
        config = replace(RUNGS[rung], width=self._network.config.width)
        torch.manual_seed(seed)
        network = Network(config).to(self._device)
        network.backbone = self._network.backbone
        going_on = self._start is not None and not afresh and config == self._network.config
        if going_on:
            network.heads.load_state_dict(self._network.heads.state_dict())
        steps = self._recipe.head_steps
        name = f"{rung}-seed{seed}-{'tuned' if going_on else 'fresh'}-{self._recipe.scans}scans-{steps}steps"
        stage = Stage(
            name,
            folder,
            steps,
            _HEAD_LEARNING_RATE / (3 if going_on else 1),
            validate_every=500,
            adam_boost=5,
        )
        figures = train_heads(
            stage, network.heads, training, validation, seed, self._progress(f"heads {rung}", steps)
        )
        notes = asdict(self._recipe) | {
            "scenes": len(self._training),
            "start": self._start,
            "validation": figures,
        }
        save_checkpoint(path, network, notes)
        return figures

    def _tabulate(self) -> tuple[Path, Tables, Tables]:
        backbone, recipe = self._network.backbone, self._recipe
        # Tables and heads hold for one backbone and one set of scenes, so their folder is named for those.
        scenes = f"{self._data} {recipe.seed}".encode()
        folder = self.folder / f"heads-{hashlib.sha256(save(backbone.state_dict()) + scenes).hexdigest()[:8]}"
        parts = [
            stored_tables(
                folder / name, backbone, scenes, scans, recipe.seed, self._progress(f"{name} tables", scans)
            )
            for name, scenes, scans in (
                ("training", self._training, recipe.scans),
                ("validation", self._validation, max(recipe.scans // 4, 1)),
            )
        ]
        return folder, parts[0], parts[1]
