"""What a scene keeps of the observations that it drops or culls, across calls, losses and saves."""

import numpy as np
import pytest
from tests.server.tabletop import CAMERA, CENTER, TARGET, frames, render, scan, view

from nextview_client import InvalidRequest, Reason
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.overlap import overlap_kernel, sample_of
from nextview_models.mapping.records import depth_record
from nextview_models.planning.clearance import check_obstacles
from nextview_server.state import forgetting, ledger

ORBIT = [view(azimuth) for azimuth in np.linspace(0, 2 * np.pi, 60, endpoint=False)]
POST = (view(0) @ (0, 0, 0.5, 1))[:3]  # in the air, where the first view sees free space
SHIFT = np.eye(4) + 3 * np.eye(4, k=3)


@pytest.fixture
def server(request, serve):
    return serve(max_observations=getattr(request, "param", 8))


@pytest.fixture
def bring_back(request, server, connect, stub_for, tmp_path):
    """Gives the same scene, after what the parameter names has happened to it."""

    def after(scene):
        if request.param == "a loss":
            stub_for(server).CloseScene(pb.CloseSceneRequest(scene_id=scene.id))
        elif request.param == "a save":
            scene.save(tmp_path / "scene")
            scene.close()
            return connect(server).load_scene(tmp_path / "scene")
        return scene

    return after


after_anything = pytest.mark.parametrize("bring_back", ["nothing", "a loss", "a save"], indirect=True)


def see_a_post_briefly(scene):
    """One frame shows it, between an earlier one from the same place and later ones that look elsewhere."""
    depth = render(view(0))
    scene.observe(depth, view(0), CAMERA)
    depth[50:70, 77:83] = 0.5
    return scene.observe(depth, view(0), CAMERA).id


def look_elsewhere(scene, count):
    for step in range(count):
        scan(scene, [view(0, distance=2 + step, aim=np.add(CENTER, (9 + step, 0, -3)))])


def verdict(scene, planner, position):
    scene.score_candidates(TARGET, view(0)[None])
    query = planner.batches[-1][0]
    found = check_obstacles(query.records, position[None], position, 0.05, False, remnants=query.remnants)
    return "close" if found.too_close[0] else "unchecked" if found.unchecked[0] else "free"


@after_anything
def test_an_obstacle_outlasts_the_dropped_frame_that_saw_it(server, connect, planner, bring_back):
    scene = connect(server).open_scene()
    id = see_a_post_briefly(scene)
    look_elsewhere(scene, 10)
    scene = bring_back(scene)
    assert id not in scene.observation_poses() and verdict(scene, planner, POST) == "close"
    scan(scene, [view(0)])
    assert verdict(scene, planner, POST) == "free"


def test_the_real_planner_masks_an_obstacle_that_only_a_culled_frame_saw(client):
    with client.open_scene() as scene:
        id, row = see_a_post_briefly(scene), view(0)
        scan(scene, [view(3, 1.2, 0.5)])
        assert list(scene.cull_history(keep=2).culled) == [id]
        row[:3, 3] = POST
        assert (
            scene.score_candidates(TARGET, row[None], clearance_m=0.05).reason[0] == Reason.WITHIN_CLEARANCE
        )


@pytest.mark.parametrize("named", [False, True])
def test_a_dropped_frames_obstacle_moves_with_a_loop_closure(server, connect, planner, named):
    scene = connect(server).open_scene()
    id = see_a_post_briefly(scene)
    look_elsewhere(scene, 10)
    poses = scene.observation_poses() | ({id: view(0)} if named else {})
    scene.correct_poses({id: SHIFT @ pose for id, pose in poses.items()})
    assert verdict(scene, planner, POST + SHIFT[:3, 3]) == "close"
    scene.remove([id])
    assert verdict(scene, planner, POST + SHIFT[:3, 3]) == "free"


def test_correcting_one_frame_leaves_its_dropped_neighbours_in_place(server, connect, planner):
    scene = connect(server).open_scene()
    see_a_post_briefly(scene)
    look_elsewhere(scene, 10)
    scene.correct_poses({0: SHIFT @ view(0)})
    assert verdict(scene, planner, POST) == "close"


@after_anything
@pytest.mark.parametrize(("limit", "value"), [("MAX_BALLS", 400), ("MAX_REMNANTS", 4)])
def test_past_the_limits_a_forgotten_obstacle_is_unchecked_and_never_free(
    server, connect, planner, bring_back, monkeypatch, limit, value
):
    monkeypatch.setattr(forgetting, limit, value)
    monkeypatch.setattr(forgetting, "_MERGED_GROUPS", 2)
    scene = connect(server).open_scene()
    see_a_post_briefly(scene)
    look_elsewhere(scene, 30)
    scene = bring_back(scene)
    assert verdict(scene, planner, POST) == "unchecked"
    remnants = planner.batches[-1][0].remnants
    assert len(remnants) <= forgetting.MAX_REMNANTS
    assert sum(len(remnant.balls) for remnant in remnants) <= forgetting.MAX_BALLS
    scan(scene, [view(0)])
    assert verdict(scene, planner, POST) == "free"


@after_anything
def test_a_loop_closure_may_name_dropped_ids_but_none_between_them(server, connect, bring_back):
    scene = connect(server).open_scene()
    for number in range(20):
        scene.observe(render(view(0)), view(0), CAMERA, id=10 * number)
    scene = bring_back(scene)
    scene.correct_poses({10 * number: view(0.1) for number in range(20)})
    with pytest.raises(InvalidRequest, match="no observation with id 55"):
        scene.correct_poses({55: view(0)})


def test_the_oldest_dropped_ids_are_kept_as_a_span(server, connect, stub_for, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_DROPPED_IDS", 8)
    scene = connect(server).open_scene()
    scan(scene, [view(0)] * 40)
    assert len(scene._inner._ledger.whole()[0].dropped_ids) <= 8
    stub_for(server).CloseScene(pb.CloseSceneRequest(scene_id=scene.id))
    scene.correct_poses(dict.fromkeys(range(40), view(0.1)))
    with pytest.raises(InvalidRequest, match="no observation with id 40"):
        scene.remove([40])


def truly_unexplained(kept):
    """The most that any view of the orbit is left unexplained by the kept ones."""
    records = [depth_record(f.depth, f.world_from_camera, Camera(**vars(CAMERA))) for f in frames(ORBIT)]
    kernel = overlap_kernel([sample_of(record) for record in records])
    return (1 - (kernel[kept] * np.linalg.solve(kernel[np.ix_(kept, kept)], kernel[kept])).sum(0)).max()


@after_anything
@pytest.mark.parametrize("server", [100], indirect=True)
def test_culling_after_every_frame_keeps_the_bound_for_all_that_it_has_culled(server, connect, bring_back):
    scene = connect(server).open_scene()
    for number, pose in enumerate(ORBIT):
        scan(scene, [pose])
        scene = bring_back(scene) if number % 20 == 19 else scene
        report = scene.cull_history(tau=0.3, min_keyframes=1)
    assert len(report.kept) < len(ORBIT) * 0.6
    assert truly_unexplained(report.kept) == pytest.approx(report.worst_unexplained, abs=1e-3)
    assert report.worst_unexplained <= 0.3


@pytest.mark.parametrize("server", [100], indirect=True)
def test_past_its_limit_the_history_of_culls_keeps_its_most_distinct_views(server, connect, monkeypatch):
    monkeypatch.setattr(forgetting, "MAX_CULLED", 40)
    scene, poses = connect(server).open_scene(), [*ORBIT, *[ORBIT[-1]] * 40]
    for pose in poses:
        scan(scene, [pose])
        report = scene.cull_history(tau=0.3, min_keyframes=1)
    entries = server.scenes.get(scene.id).ledger.entries
    assert 30 <= sum(entry.state is ledger.State.CULLED for entry in entries) <= 40
    assert truly_unexplained(np.unique(np.minimum(report.kept, len(ORBIT) - 1))) < 0.35
