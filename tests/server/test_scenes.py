"""Observing, loop closure, thinning and sharing, with a planner whose scores fingerprint the scene."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tests.server.tabletop import CAMERA, TABLE, TARGET, fresh_scores, render, scan, view

from nextview_client import DepthFrame, Intrinsics, InvalidRequest, NotFound
from nextview_client.v1 import planning_pb2 as pb

POSES = [view(azimuth) for azimuth in np.linspace(0, 5, 6)]
VGA = Intrinsics(width=640, height=480, fx=520.0, fy=520.0, cx=319.5, cy=239.5)


def test_a_scene_and_a_stateless_call_agree(echo):
    with echo.open_scene() as scene:
        assert [(seen.id, seen.revision) for seen in scan(scene, POSES[:2])] == [(0, 1), (1, 2)]
        scores = scene.score_candidates(TARGET, TABLE)
    np.testing.assert_array_equal(scores.rri, fresh_scores(echo, POSES[:2]))
    assert scores.revision == 2 and not np.allclose(scores.rri, fresh_scores(echo, POSES[:1]))


def test_the_server_thins_a_raw_clients_image_and_camera_as_the_python_client_does(
    serve, connect, stub_for, planner
):
    server, depth = serve(), render(POSES[0], VGA)
    with connect(server).open_scene() as scene:
        scene.observe(depth, POSES[0], VGA)
        image = pb.DepthImage(camera=pb.Intrinsics(**vars(VGA)), float32=depth.tobytes())
        raw = pb.Observation(id=7, world_from_sensor=POSES[0].ravel(), depth=image)
        for _ in range(2):
            assert (
                stub_for(server).Observe(pb.ObserveRequest(scene_id=scene.id, observations=[raw])).revision
                == 2
            )
        scene.score_candidates(TARGET, TABLE, camera=VGA)
    ours, theirs = (query := planner.batches[-1][0]).records
    assert ours.camera == theirs.camera == query.camera and ours.camera.width == 160
    np.testing.assert_array_equal(ours.views[0].depth_m, theirs.views[0].depth_m)


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float64])
def test_scaled_depth_reads_as_metres(echo, planner, dtype):
    depth = render(POSES[0])
    frame = DepthFrame(np.rint(depth * 1000).astype(dtype), POSES[0], CAMERA, depth_unit_m=0.001)
    echo.score_candidates(TARGET, TABLE, observations=[frame])
    np.testing.assert_allclose(planner.batches[-1][0].records[0].views[0].depth_m, depth, atol=6e-4)


def test_a_loop_closure_gives_the_scene_of_the_corrected_data(echo):
    with echo.open_scene() as scene:
        for id, pose in enumerate(POSES):
            scene.observe(render(pose), view(id + 0.1), CAMERA, id=100 + id)
        scene.correct_poses({100 + id: pose for id, pose in enumerate(POSES)}, remove=[101])
        scene.remove([104])
        left = [POSES[row] for row in (0, 2, 3, 5)]
        np.testing.assert_array_equal(scene.score_candidates(TARGET, TABLE).rri, fresh_scores(echo, left))
        assert list(scene.observation_poses()) == [100, 102, 103, 105]


def test_an_id_sent_twice_counts_once_and_cannot_name_another_frame(echo):
    with echo.open_scene() as scene:
        first, again = (scene.observe(render(POSES[0]), POSES[0], CAMERA, id=5) for _ in range(2))
        with pytest.raises(InvalidRequest, match="another observation with id 5"):
            scene.observe(render(POSES[1]), POSES[1], CAMERA, id=5)
        assert first == again and list(scene.observation_poses()) == [5]


def test_a_scene_past_its_budget_drops_a_quarter_and_keeps_its_one_unique_view(serve, connect):
    client = connect(serve(scene_budget_mb=16.5 * 160 * 120 * 4 / 2**20))
    poses = [view(0), view(3), *(view(0.002 * step) for step in range(1, 30))]
    with client.open_scene() as scene:
        dropped = [seen.dropped for seen in scan(scene, poses) if seen.dropped]
        held = list(scene.observation_poses())
        assert [len(ids) for ids in dropped] == [5, 5, 5] and 1 in held
        assert sorted([*held, *np.concatenate(dropped)]) == list(range(len(poses)))
        assert len(scene._inner._ledger.whole()[1]) == len(held)
        scene.correct_poses(dict(enumerate(poses)))
        # Little is kept of the dropped ones.
        assert 1 < client.server_info().stored_bytes / (len(held) * 160 * 120 * 4) < 1.2
    assert client.server_info().stored_bytes == 0


def test_a_scene_culls_its_own_views_on_request(echo):
    poses = [view(0), view(0.01), view(3), view(0.02), view(0.03)]
    with echo.open_scene() as scene:
        scan(scene, poses)
        report = scene.cull_history(min_keyframes=1)
        assert sorted(report.culled) == [1, 3] and list(scene.observation_poses()) == list(report.kept)
        kept = [poses[id] for id in report.kept]
        np.testing.assert_array_equal(scene.score_candidates(TARGET, TABLE).rri, fresh_scores(echo, kept))


def test_a_second_client_scores_what_the_first_observes(serve, connect, planner):
    server = serve()
    with connect(server).open_scene() as slam:
        with connect(server).attach_scene(slam.id) as attached:
            scan(slam, POSES[:3])
            scores = attached.score_candidates(TARGET, TABLE)
        np.testing.assert_array_equal(scores.rri, slam.score_candidates(TARGET, TABLE).rri)
    assert planner.forgotten == [planner.batches[0][0].scene]
    with pytest.raises(NotFound):
        connect(server).attach_scene(slam.id, timeout_s=0.3)
    with pytest.raises(InvalidRequest, match="closed"):
        scan(slam, POSES[:1])


def test_threads_may_observe_and_score_one_scene(echo):
    with echo.open_scene() as scene, ThreadPoolExecutor(4) as pool:
        scan(scene, POSES[:1])
        observed = [pool.submit(scan, scene, POSES) for _ in range(2)]
        scored = [pool.submit(scene.score_candidates, TARGET, TABLE) for _ in range(30)]
        assert sorted(seen.id for future in observed for seen in future.result()) == list(range(1, 13))
        assert all(future.result().best is not None for future in scored)
        assert scene.score_candidates(TARGET, TABLE).revision == 13


def test_a_scene_of_point_clouds_needs_the_candidates_camera(echo, planner):
    points = np.random.default_rng(0).uniform((-0.2, -0.2, 1), (0.2, 0.2, 1.1), (200_000, 3))
    with echo.open_scene() as scene:
        scene.observe_points(points, POSES[0])
        scene.observe_points([], POSES[1])
        with pytest.raises(InvalidRequest, match="camera: required"):
            scene.score_candidates(TARGET, TABLE)
        scene.score_candidates(TARGET, TABLE, camera=CAMERA)
    depth = planner.batches[-1][0].records[0].views[0].depth_m
    assert 1 <= depth[depth > 0].min() < depth.max() <= 1.1
