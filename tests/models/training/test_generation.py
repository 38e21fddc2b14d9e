import json
import sys

import numpy as np
import pytest
import trimesh
from safetensors.numpy import save_file
from tests.programs import output

from nextview_models.errors import InvalidInput
from nextview_models.training import generation
from nextview_models.training.generation import fill_orders, pending_orders
from nextview_models.training.shards import read_shard, shard_path, split


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(generation, "SHARD_SCENES", 2)


def generate(folder, scenes, seed=0, workers=1):
    return sum(fill_orders(folder, pending_orders(folder, scenes, seed, [], False), workers))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("shard-*")}


def test_an_interrupted_run_keeps_its_shards_and_ends_as_a_parallel_one_does(tmp_path):
    work = fill_orders(tmp_path / "a", pending_orders(tmp_path / "a", 3, 0, [], False), 1)
    next(work)
    work.close()
    assert generate(tmp_path / "a", 3) == 1
    assert generate(tmp_path / "a", 4) == 2
    assert generate(tmp_path / "b", 4, workers=2) == 4
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    training, validation = split([tmp_path / "a"])
    assert ([s.number for s in training], [s.number for s in validation]) == ([1, 2, 3], [0])
    with pytest.raises(InvalidInput, match="seed"):
        generate(tmp_path / "a", 4, seed=1)


def test_a_ray_cluster_makes_the_same_shards(tmp_path, monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    generate(tmp_path / "a", 3)
    # In a process of its own: Ray forks, which is not safe beside the gRPC threads of earlier tests.
    command = f"""
from nextview_models.training import generation
from nextview_server.cli import main
generation.SHARD_SCENES = {generation.SHARD_SCENES}
main()
"""
    output(sys.executable, "-c", command, "generate", tmp_path / "b", "--scenes=3", "--ray=local")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_damaged_or_newer_shard_is_named(tmp_path):
    path = shard_path(tmp_path, 0)
    path.write_bytes(b"cut off")
    with pytest.raises(InvalidInput, match=r"shard-000000.* is damaged"):
        read_shard(path)
    save_file({"x": np.zeros(1)}, path, {"nextview": json.dumps({"format_version": 3})})
    with pytest.raises(InvalidInput, match="has format 3"):
        read_shard(path)


def test_a_mesh_that_changed_under_its_name_is_noticed_once_there_is_a_shard(tmp_path):
    def orders(mesh):
        mesh.export(tmp_path / "part.obj")
        return pending_orders(tmp_path / "data", 1, 0, [tmp_path / "part.obj"], False)

    orders(trimesh.creation.box([1, 1, 2]))
    assert sum(fill_orders(tmp_path / "data", orders(trimesh.creation.box([1, 2, 1])), 1)) == 1
    with pytest.raises(InvalidInput, match="contents of the meshes"):
        orders(trimesh.creation.box([2, 1, 1]))
