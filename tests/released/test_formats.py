"""Files that release 0.1.0 wrote: its packaged checkpoint, and `nextview generate --scenes 2 --seed 29`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from tests.models.conftest import ask, scenes  # noqa: F401
from typer.testing import CliRunner

from nextview_models.checkpoint import load_checkpoint
from nextview_models.evaluation.measures import regret, spearman
from nextview_models.planning.planner import Planner
from nextview_models.simulation.oracle import true_rri
from nextview_models.training.shards import split
from nextview_server.cli import build_app

CHECKPOINT, DATASET = Path(__file__).with_name("checkpoint.safetensors"), Path(__file__).with_name("dataset")
# What 0.1.0 itself gives on these scenes and views.
SPEARMAN, REGRET, MAE = 0.929, 0.020, 0.063


def test_a_checkpoint_of_format_1_ranks_as_well_as_it_did(scenes, ask):  # noqa: F811
    planner, figures = Planner(CHECKPOINT, "cpu"), []
    for scene in scenes:
        for count in (1, 2, 3):
            seen = [scene.squared.mean(1).argmin(), 0, 1][:count]
            answer, true = (
                planner.answer([ask(scene, seen)])[0],
                true_rri(scene.squared[seen].min(0), scene.squared),
            )
            figures.append(
                (spearman(answer.rri, true), regret(answer.rri, true), np.abs(answer.rri - true).mean())
            )
    assert np.mean(figures, 0) == pytest.approx([SPEARMAN, REGRET, MAE], abs=0.01)


def test_a_checkpoint_of_format_1_looks_ahead_and_gives_one_coverage_however_often_it_is_loaded(scenes, ask):  # noqa: F811
    first, again = (Planner(CHECKPOINT, "cpu").answer([ask(scenes[0], horizon=3)])[0] for _ in range(2))
    assert first.q.mean() > first.rri.mean() + 0.1
    assert first.progress == again.progress and 0 < first.progress.coverage < 1


def test_a_dataset_of_format_1_opens_whole_and_trains(tmp_path):
    stored, ((training,), (validation,)) = load_file(next(DATASET.glob("shard-*"))), split([DATASET])
    for name, array in stored.items():
        slot, field = name.split("/")
        assert np.array_equal(getattr((validation, training)[int(slot)].load(), field), array)

    shutil.copytree(DATASET, tmp_path / "data")
    small = [
        "--steps",
        "1",
        "--batch",
        "1",
        "--scans",
        "1",
        "--head-steps",
        "1",
        "--workers",
        "0",
        "--device",
        "cpu",
    ]
    words = ["train", tmp_path / "run", "--data", tmp_path / "data", "--start", CHECKPOINT, *small]
    assert CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False).exit_code == 0
    assert np.float32(1e-38) / np.float32(100) > 0, "training left denormal numbers flushed"
    before, after = (
        load_checkpoint(p).network for p in (CHECKPOINT, tmp_path / "run/checkpoint.safetensors")
    )
    assert 0 < (after.backbone.encoder.cells.weight - before.backbone.encoder.cells.weight).abs().max() < 0.01
