"""The usual mistakes of convention are named, and unusual but sound scenes are answered."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tests.server.doubles import EchoPlanner
from tests.server.tabletop import CAMERA, CENTER, SIDES, TABLE, TARGET, frames, render, view

from nextview_client import Client, DepthFrame, InvalidRequest, PointCloud, Target, conventions
from nextview_models.mapping.camera import Camera
from nextview_server.embedded import local_server

ORBIT = np.array([view(azimuth) for azimuth in (0.3, 1.2, 2.4, 3.9)])
MISTAKES = {
    "OpenGL": conventions.to_opengl,
    "inverted": np.linalg.inv,
    "ROS body": conventions.to_ros_body,
    "millimetres": lambda poses: poses * np.array([[1, 1, 1, 1000]] * 3 + [[1, 1, 1, 1]]),
}


def turn(axis, degrees):
    return conventions.from_rotation(Rotation.from_euler(axis, degrees, degrees=True).as_matrix(), (0, 0, 0))


@pytest.fixture(scope="module")
def ask():
    with local_server(EchoPlanner()) as address, Client(address) as client:
        yield lambda seen, target=TARGET, table=TABLE, **options: client.score_candidates(
            target, table, observations=seen, **options
        )


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistaken_observation_poses_are_named(ask, mistake, count):
    seen = [DepthFrame(render(pose), MISTAKES[mistake](pose), CAMERA) for pose in ORBIT[:count]]
    with pytest.raises(InvalidRequest, match=f"^world_from_camera: .*{mistake}"):
        ask(seen)
    assert ask(seen, check_conventions=False).valid.all()


@pytest.mark.parametrize("mistake", [*MISTAKES, "transposed"])
def test_a_mistaken_table_is_named(ask, mistake):
    table = MISTAKES.get(mistake, lambda poses: poses.transpose(0, 2, 1))(TABLE)
    with pytest.raises(InvalidRequest, match=f"^poses: .*{mistake}"):
        ask(frames(ORBIT), table=table)


def test_a_target_in_millimetres_is_named(ask):
    with pytest.raises(InvalidRequest, match=r"^target: .* millimetres"):
        ask(frames(ORBIT), Target(CENTER * 1000, SIDES * 1000))


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(
    "moved", [turn("x", -90), turn("x", 180), np.linalg.inv(ORBIT[0])], ids=["ARKit", "NED", "ORB-SLAM"]
)
def test_a_world_whose_up_is_not_z_is_named_until_up_is_given(ask, moved, count):
    seen = [DepthFrame(render(pose), moved @ pose, CAMERA) for pose in ORBIT[:count]]
    target = Target(moved[:3] @ [*CENTER, 1], TARGET.extents, moved[:3, :3])
    with pytest.raises(InvalidRequest, match=r"^up: .* floor"):
        ask(seen, target, moved @ TABLE)
    assert ask(seen, target, moved @ TABLE, up=moved[:3, 2]).valid.all()


def test_a_monocular_slams_sparse_landmarks_show_its_mistakes_too(ask):
    def landmarks(pose):
        points = (Camera(**vars(CAMERA)).rays() * render(pose)[..., None]).reshape(-1, 3)
        return np.random.default_rng(0).choice(points, 400)

    moved = np.linalg.inv(ORBIT[0])
    target, table = Target(moved[:3] @ [*CENTER, 1], TARGET.extents, moved[:3, :3]), moved @ TABLE
    seen = [PointCloud(landmarks(pose), moved @ pose) for pose in ORBIT]
    with pytest.raises(InvalidRequest, match=r"^up: .* upright about \(0, -0.88, -0.48\)"):
        ask(seen, target, table, camera=CAMERA)
    assert ask(seen, target, table, camera=CAMERA, up=moved[:3, 2]).valid.all()
    with pytest.raises(InvalidRequest, match=r"^world_from_camera: .* inverted"):
        ask([PointCloud(landmarks(pose), np.linalg.inv(pose)) for pose in ORBIT], camera=CAMERA)


def test_sound_scenes_are_answered_however_the_camera_is_turned(ask):
    rng = np.random.default_rng(0)
    for _ in range(120):
        aim = CENTER + rng.normal(size=3) * rng.choice([0.01, 3])  # the target may be unseen
        elevation, roll = (
            rng.choice([0.05, 0.5, 1.0, np.pi / 2]),
            rng.choice([0, 0, 90, 180, rng.uniform(0, 360)]),
        )
        poses = [
            view(rng.uniform(0, 7), elevation, aim=aim) @ turn("z", roll) for _ in range(rng.integers(1, 5))
        ]
        assert ask(frames(poses), table=TABLE @ turn("z", roll)).valid.all()


def test_candidates_may_look_away(ask):
    for table in (
        conventions.to_opengl(TABLE[:1]),
        TABLE @ turn("y", 180),
        np.concatenate([TABLE, conventions.to_opengl(TABLE)]),
    ):
        assert ask(frames(ORBIT), table=table).valid.all()


def test_far_readings_are_taken_once_their_unit_is_stated(ask):
    far = np.full((120, 160), 400.0)
    assert ask([DepthFrame(far, ORBIT[0], CAMERA, depth_unit_m=1)]).valid.all()
