from dataclasses import replace

import numpy as np
import pytest
from tests.server.scanning.blocks import CAMERA, CRATE, World, looking, target_of

from nextview_client import InvalidRequest, Status, Target

TARGET, FRONT = target_of(CRATE), looking((1, 0.2, 0.7))


@pytest.fixture
def scene(client):
    return World(CRATE).show(client.open_scene(), [FRONT])


def test_poses_are_valid_upright_and_the_first_faces_the_unseen_side(scene):
    poses = scene.propose(TARGET, 64, clearance_m=0.1)
    scores = scene.score_candidates(TARGET, poses, clearance_m=0.1, rank_by="coverage")
    assert poses.shape == (64, 4, 4) and scores.valid.all() and poses[0, 0, 3] < 0
    assert scores.coverage_gain[0] == pytest.approx(scores.coverage_gain.max(), abs=1e-4)
    np.testing.assert_allclose(poses[:, 2, 0], 0, atol=1e-9)
    assert World(CRATE).distances(poses[:, :3, 3]).min() > 0.09
    np.testing.assert_array_equal(scene.propose(TARGET, 64, clearance_m=0.1), poses)
    assert not np.array_equal(scene.propose(TARGET, 64, clearance_m=0.1, seed=1), poses)


def test_poses_keep_to_heights_a_workspace_and_distances(scene):
    level = scene.propose(TARGET, 32, floor_m=0.5, ceiling_m=0.5)
    np.testing.assert_allclose(level[:, 2, 3], [0.5] * 32)
    boxed = scene.propose(TARGET, 32, workspace=Target((-1, 0.5, 0.5), (0.1, 0.2, 0.1)))
    assert len(boxed) == 32 and (np.abs(boxed[:, :3, 3] - (-1, 0.5, 0.5)) <= (0.05, 0.1, 0.05)).all()
    distances = np.linalg.norm(
        scene.propose(TARGET, 32, distances_m=(2, 2.2))[:, :3, 3] - TARGET.center, axis=1
    )
    assert len(distances) == 32 and distances.min() > 1.95 and distances.max() < 2.25
    assert len(scene.propose(TARGET, 32, workspace=Target((0, 0, 0.15), (0.1, 0.1, 0.1)))) == 0


def test_a_building_gets_poses_within_range_of_its_walls(client):
    building = ((-12, -8, 0), (12, 8, 9))
    world = World(building, camera=replace(CAMERA, min_depth_m=0.5, max_depth_m=10))
    scene = world.show(client.open_scene(), [looking((18, 0, 4), (12, 0, 4))])
    poses = scene.propose(target_of(building), 32, clearance_m=1)
    assert len(poses) == 32 and world.distances(poses[:, :3, 3]).min() > 0.9
    shown = [((labels == 1) & (depth < 10)).mean() for depth, labels in map(world.image, poses[:8])]
    assert np.median(shown) > 0.3


def test_in_a_shelf_the_best_poses_see_into_it(client):
    back, top = ((-0.32, -2, 0), (-0.3, 2, 2)), ((-0.3, -2, 0.6), (0.3, 2, 0.62))
    sides = [((-0.3, y, 0), (0.3, y + 0.02, 0.6)) for y in (-0.52, 0.5)]
    world = World(CRATE, back, top, *sides)
    poses = world.show(client.open_scene(), [looking((1.5, 0, 0.3))]).propose(TARGET, 32)
    assert all((world.image(pose)[1] == 1).mean() > 0.02 for pose in poses[:6])


def test_where_no_move_is_known_to_be_safe_it_opens_some_up(scene):
    options = {"clearance_m": 0.35, "avoid_unseen": True}
    assert not scene.score_candidates(
        TARGET, scene.propose(TARGET, 32, clearance_m=0.35), **options
    ).valid.any()
    for _ in range(3):
        poses = scene.propose(TARGET, 32, **options)
        if scene.score_candidates(TARGET, poses, **options).status is Status.SCANNING:
            break
        np.testing.assert_allclose(poses[0, :3, 3], FRONT[:3, 3])  # it turns on the spot
        World(CRATE).show(scene, poses[:1])
    scores = scene.score_candidates(TARGET, scene.propose(TARGET, 32, **options), **options)
    assert scores.status is Status.SCANNING and scores.valid.all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": 5000}, "over the limit of 2,048"),
        ({"floor_m": 2, "ceiling_m": 1}, "no height lies between"),
        ({"floor_m": np.nan}, "no height lies between"),
        ({"distances_m": (2, 1)}, "distances_m"),
        ({"distances_m": (5, 6), "camera": replace(CAMERA, max_depth_m=3)}, "outside the camera's range"),
        ({"workspace": Target((0, 0, 0), (1, 0, 1))}, "workspace.extents"),
    ],
)
def test_bad_input_is_named(scene, arguments, cause):
    with pytest.raises(InvalidRequest, match=cause):
        scene.propose(TARGET, **arguments)
