import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tests.golden import pytorch3d

from nextview_client import InvalidRequest, conventions

ROTATIONS = Rotation.random(6, 0)
POSITIONS = np.random.default_rng(0).normal(size=(6, 3))
POSES = conventions.from_rotation(ROTATIONS.as_matrix(), POSITIONS)


def in_camera(world_from_camera, points):
    return (points - world_from_camera[..., None, :3, 3]) @ world_from_camera[..., :3, :3]


@pytest.mark.parametrize("order", ["xyzw", "wxyz"])
@pytest.mark.parametrize("factor", [1, -1.003])
def test_quaternions_agree_with_scipy(order, factor):
    quaternions = factor * np.roll(ROTATIONS.as_quat(), int(order == "wxyz"), axis=1)
    np.testing.assert_allclose(
        conventions.from_quaternion(quaternions, POSITIONS, order=order), POSES, atol=1e-12
    )


def test_extrinsics_map_world_points_as_colmap_defines():
    # x_camera = R x_world + t, and the camera's centre is -R^T t.
    point = np.array([[1.0, 2, 3]])
    seen = in_camera(conventions.from_camera_from_world(POSES), point)[:, 0]
    np.testing.assert_allclose(seen, ROTATIONS.apply(point) + POSITIONS)


@pytest.mark.parametrize(
    ("convert", "back", "right_up_ahead"),
    [
        (conventions.from_opengl, conventions.to_opengl, (1, 2, -5)),  # looks down -z, with y up
        (conventions.from_ros_body, conventions.to_ros_body, (5, -1, 2)),  # REP 103
    ],
)
def test_a_point_right_above_and_ahead_stays_there(convert, back, right_up_ahead):
    world = (ROTATIONS.apply(right_up_ahead) + POSITIONS)[:, None]
    np.testing.assert_allclose(in_camera(convert(POSES), world)[:, 0], [[1, -2, 5]] * 6)
    np.testing.assert_allclose(back(convert(POSES)), POSES)


def test_ros_body_is_the_usual_optical_joint():
    joint = Rotation.from_euler("xyz", [-np.pi / 2, 0, -np.pi / 2])  # rpy, as in camera URDFs
    np.testing.assert_allclose(conventions.from_ros_body(np.eye(4))[:3, :3], joint.as_matrix(), atol=1e-12)


def test_pytorch3d_cameras_see_points_at_the_same_pixels():
    golden = pytorch3d("cameras")
    poses = conventions.from_pytorch3d(golden["R"], golden["T"])
    seen = in_camera(poses, golden["points"])
    pixels = seen[..., :2] / seen[..., 2:] * golden["focal"] + golden["principal"]
    np.testing.assert_allclose(pixels, golden["pixels"], atol=1e-2)
    opencv = conventions.from_rotation(golden["opencv_R"], golden["opencv_t"])
    np.testing.assert_allclose(opencv @ poses, [np.eye(4)] * 4, atol=1e-5)


def test_pose_tw_is_a_row_major_rotation_then_a_translation():
    expected = [[0, -1, 0, 7], [1, 0, 0, 8], [0, 0, 1, 9], [0, 0, 0, 1]]
    np.testing.assert_array_equal(conventions.from_pose_tw([0, -1, 0, 1, 0, 0, 0, 0, 1, 7, 8, 9]), expected)


def test_a_lost_pose_stays_in_its_row():
    poses = conventions.from_quaternion([[np.nan] * 4, [0, 0, 0, 1]], (0, 0, 0), order="xyzw")
    assert np.isfinite(conventions.from_opengl(poses)).all((1, 2)).tolist() == [False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: conventions.from_quaternion((0, 0, 0, 1), (0, 0, 0), order="zyxw"), "order"),
        (lambda: conventions.from_quaternion((0, 0, 0, 0), (0, 0, 0), order="xyzw"), "length 0"),
        (lambda: conventions.from_rotation(POSES[:, :3, :3], POSITIONS[:2]), "do not match"),
        (lambda: conventions.from_opengl(POSES[0].T), "transposed"),
        (lambda: conventions.from_camera_from_world(POSES[0, :3]), "shape"),
        (lambda: conventions.from_pose_tw(POSES[0, :3].ravel()), "3x4"),
        (lambda: conventions.from_pose_tw("pose"), "numbers"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InvalidRequest, match=message):
        call()
