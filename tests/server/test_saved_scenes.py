"""Saving a scene to a file, and loading it."""

import hashlib
import os
import struct
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from tests.server.tabletop import CAMERA, TABLE, TARGET, render, scan, view

from nextview_client import AsyncClient, Intrinsics, InvalidRequest
from nextview_client.v1 import planning_pb2 as pb

POSES = [view(azimuth) for azimuth in np.linspace(0, 6, 40)]
HEADER_BYTES = 60


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.scene"


@pytest.fixture
def saved(echo, path):
    with echo.open_scene() as scene:
        scan(scene, POSES[:3])
        scene.save(path)
    return path.read_bytes()


def test_the_real_planner_scores_a_loaded_scene_exactly_as_the_saved_one(client, path):
    options = {"clearance_m": 0.1, "check_paths": True}
    with client.open_scene() as scene:
        scan(scene, POSES[:6])
        scene.observe(
            np.rint(render(POSES[20]) * 1000).astype(np.uint16), POSES[20], CAMERA, depth_unit_m=0.001
        )
        scene.observe_points(np.random.default_rng(0).normal((0, 0, 1), 0.05, (500, 3)), POSES[30])
        scene.cull_history(keep=5)
        before = scene.score_candidates(TARGET, TABLE, **options)
        scene.save(path)
    with client.load_scene(str(path)) as loaded:
        after = loaded.score_candidates(TARGET, TABLE, **options)
    for name in ("rri", "reason", "unchecked", "error_m", "revision"):
        np.testing.assert_array_equal(getattr(after, name), getattr(before, name))


def test_any_handle_saves_what_every_process_observed_and_a_loaded_scene_goes_on(
    serve, connect, stub_for, planner, path
):
    server = serve()
    with connect(server).open_scene(up=(0, 1, 0), check_conventions=False) as scene:
        scan(scene, POSES)
        scene.correct_poses({3: view(9)}, remove=[4])
        connect(server).attach_scene(scene.id).save(path)
        loaded = connect(server).load_scene(path)
        stub_for(server).CloseScene(pb.CloseSceneRequest(scene_id=loaded.id))
        assert loaded.id != scene.id and scan(loaded, POSES[:1]) == scan(scene, POSES[:1])
        np.testing.assert_equal(loaded.observation_poses(), scene.observation_poses())
        np.testing.assert_array_equal(*(each.score_candidates(TARGET, TABLE).rri for each in (scene, loaded)))
        assert planner.batches[-1][0].up.tolist() == [0, 1, 0]


def test_full_size_readings_from_another_language_are_saved_thinned_and_load_the_same(
    serve, connect, stub_for, planner, path
):
    server, vga = serve(), Intrinsics(640, 480, 520.0, 520.0, 319.5, 239.5)
    depth, points = render(POSES[0], vga), np.random.default_rng(0).normal((0, 0, 2), 0.2, (200_000, 3))
    image = {"camera": vars(vga), "float32": depth.tobytes(), "labels": (depth < 1).astype("<i4").tobytes()}
    cloud = {"points_m": points.astype("<f4").tobytes(), "labels": (points[:, 0] > 0).astype("<i4").tobytes()}
    pose = POSES[0].ravel()
    raw = [
        {"id": 0, "world_from_sensor": pose, "depth": image},
        {"id": 1, "world_from_sensor": pose, "cloud": cloud},
    ]
    with connect(server).open_scene() as scene:
        stub_for(server).Observe(pb.ObserveRequest(scene_id=scene.id, observations=raw))
        scene.save(path)
        for each in (scene, connect(server).load_scene(path)):
            each.score_candidates(TARGET, TABLE)
    assert path.stat().st_size < 1 << 20
    sent, loaded = ([astuple(record)[:-1] for record in batch[0].records] for batch in planner.batches[-2:])
    np.testing.assert_equal(loaded, sent)


def test_a_smaller_server_thins_the_scene_that_it_loads(echo, serve, connect, path):
    with echo.open_scene() as scene:
        scan(scene, POSES)
        scene.save(path)
    assert len(connect(serve(max_observations=8)).load_scene(path).observation_poses()) == 6


async def test_the_asyncio_client_saves_and_loads_even_an_empty_scene(serve, path):
    async with AsyncClient(serve().address) as client, client.open_scene() as scene:
        for ids in ([], [0]):
            await scene.save(path)
            async with client.load_scene(path) as loaded:
                assert list(await loaded.observation_poses()) == ids
            await scene.observe(render(POSES[0]), POSES[0], CAMERA)


def test_a_stored_file_of_format_1_loads_with_its_labels_correction_and_cull(echo, planner):
    with echo.load_scene(Path(__file__).parents[1] / "released/format1.scene") as scene:
        poses = scene.observation_poses()
        assert list(poses) == [0, 20, 30] and np.allclose(poses[20], view(2.1))
        assert scene.cull_history().worst_unexplained > 0
        scene.score_candidates(TARGET, TABLE)
    (first,) = planner.batches[-1][0].records[0].views
    np.testing.assert_allclose(
        first.depth_m, render(view(0), Intrinsics(16, 12, 13, 13, 7.5, 5.5)), atol=1e-3
    )
    assert first.labels.any()


def rewritten(data, change):
    """With a header that fits the changed body."""
    change(scene := pb.SavedScene.FromString(data[HEADER_BYTES:]))
    body = scene.SerializeToString()
    return data[:20] + struct.pack("<Q", len(body)) + hashlib.sha256(body).digest() + body


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a saved scene"),
        (lambda data: b"ply\n" + data, "not a saved scene"),
        (lambda data: data[:30], "ends inside its header"),
        (lambda data: data[:-1], "damaged: its body has"),
        (lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "checksum"),
        (lambda data: data[:16] + struct.pack("<I", 2) + data[20:], "format 2, which is newer"),
        (lambda data: rewritten(data, lambda scene: scene.readings.pop()), "lacks the readings"),
        (lambda data: rewritten(data, lambda s: setattr(s.ledger.entries[1], "id", 0)), "two have one id"),
        (
            lambda data: rewritten(data, lambda s: setattr(s.readings[2], "observation", b"\xff")),
            "not an encoded",
        ),
    ],
)
def test_a_damaged_or_newer_file_is_refused_with_the_cause(serve, connect, path, saved, damage, cause):
    path.write_bytes(damage(saved))
    server = serve()
    with connect(server) as client, pytest.raises(InvalidRequest, match=cause):
        client.load_scene(path)
    assert len(server.scenes) == 0


def test_a_failed_save_leaves_the_earlier_file(echo, path, saved, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with echo.open_scene() as scene, pytest.raises(OSError, match=r"No space.*table\.scene"):
        scene.save(path)
    assert path.read_bytes() == saved and list(path.parent.iterdir()) == [path]
