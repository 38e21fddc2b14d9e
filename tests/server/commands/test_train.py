import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
import trimesh
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from nextview_client import Client
from nextview_models.checkpoint import PACKAGED, load_checkpoint
from nextview_models.errors import InvalidInput
from nextview_models.training import backbone_stage, ladder, loop
from nextview_server.cli import build_app
from nextview_server.embedded import local_server

SMALL = ["--batch", "2", "--scans", "1", "--head-steps", "2", "--workers", "0", "--device", "cpu"]


def nextview(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def weights(path):
    return torch.nn.utils.parameters_to_vector(load_checkpoint(path).network.parameters()).detach()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    nextview("generate", folder, "--scenes", 3)
    return folder


def test_an_interrupted_run_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    arguments = ["--data", data, "--steps", 5, *SMALL]
    nextview("train", tmp_path / "whole", *arguments)

    def dying(stage, objective, batches, validate, on_step, shared):
        loop.fit(stage, objective, batches, validate, lambda step: step == 2 and sys.exit(9), shared)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_SAVE_EVERY_S", 0)
        patch.setattr(backbone_stage, "fit", dying)
        assert (
            CliRunner().invoke(build_app(), ["train", *map(str, [tmp_path / "cut", *arguments])]).exit_code
            == 9
        )
    assert (tmp_path / "cut/backbone.state").exists()
    nextview("train", tmp_path / "cut", *arguments)
    whole, cut = (weights(tmp_path / name / "checkpoint.safetensors") for name in ("whole", "cut"))
    assert torch.allclose(whole, cut, atol=1e-6)
    events = EventAccumulator(str(tmp_path / "cut/logs/backbone")).Reload()
    assert events.Scalars("validation/regret")[-1].step == 5


def test_fine_tuning_on_meshes_is_one_command_and_its_result_is_served(tmp_path):
    (meshes := tmp_path / "meshes").mkdir()
    trimesh.creation.annulus(0.5, 1, 1).export(meshes / "ring.obj")
    (meshes / "broken.ply").write_text("ply?")
    output = nextview(
        "train", tmp_path / "run", "--fine-tune", "--meshes", meshes, "--scenes", 2, "--steps", 2, *SMALL
    )
    assert "broken.ply" in output
    path = tmp_path / "run/checkpoint.safetensors"
    assert 0 < (weights(path) - weights(PACKAGED)).abs().max() < 0.01
    with local_server(checkpoint=path) as address, Client(address) as client:
        assert client.server_info().checkpoint_sha256 == load_checkpoint(path).sha256


def test_the_ladder_trains_every_rung(data, tmp_path, monkeypatch):
    monkeypatch.setattr(ladder, "SEEDS", (0, 1))
    output = nextview("train", tmp_path, "--data", data, "--fine-tune", "--steps", 0, "--ladder", *SMALL)
    assert all(f"| A{rung} |" in output for rung in range(7))
    assert not np.array_equal(*(weights(tmp_path / f"ladder/A5-seed{seed}.safetensors") for seed in (0, 1)))


def test_two_processes_train_together_under_torchrun(data, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    arguments = ["--data", data, "--steps", 2, "--rung", "a0", *SMALL]
    command = [
        *launch,
        f"--master-port={port}",
        "-m",
        "nextview_server",
        "train",
        tmp_path / "two",
        *arguments,
    ]
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=240,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    assert done.returncode == 0, done.stderr
    nextview("train", tmp_path / "one", *arguments)
    one, two = (weights(tmp_path / name / "checkpoint.safetensors") for name in ("one", "two"))
    # The second process sees other states, so its gradients must show in the result.
    assert 1e-5 < (one - two).abs().max() < 0.01


def test_a_run_is_resumed_only_with_settings_that_its_checkpoint_can_honestly_record(data, tmp_path):
    arguments = ["train", tmp_path, "--scenes", 2, "--steps", 2, "--rung", "A0", *SMALL]
    nextview(*arguments)
    first = weights(tmp_path / "checkpoint.safetensors")
    for change, cause in [
        (["--data", data], r"\(data\)"),
        (["--scenes", 3], r"\(scenes\)"),
        (["--batch", 3], r"\(batch\)"),
        (["--learning-rate", 0.1], r"\(learning rate\)"),
        (["--steps", 1], "has had 2 steps"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            nextview(*arguments, *change)
    nextview(*arguments, "--scans", 2)
    assert not torch.equal(first, weights(tmp_path / "checkpoint.safetensors"))
