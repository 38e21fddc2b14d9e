import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nextview_models.geometry.bearing import horizontal_bearing

UP = np.array([0.0, 0, 1])
FACING_MINUS_X = np.array([[0.0, 0, -1], [1, 0, 0], [0, -1, 0]])


def test_away_from_the_vertical_only_the_position_counts():
    for rotation in Rotation.random(20, 0).as_matrix():
        np.testing.assert_allclose(horizontal_bearing(np.array([3.0, 4, 9]), rotation, UP), [0.6, 0.8, 0])


def test_an_upright_camera_that_faces_the_target_keeps_its_bearing_from_pole_to_pole():
    for elevation in np.linspace(-90, 90, 181):
        rotation = Rotation.from_euler("y", -elevation, degrees=True).as_matrix() @ FACING_MINUS_X
        np.testing.assert_allclose(horizontal_bearing(-rotation[:, 2], rotation, UP), [1, 0, 0], atol=1e-12)


def test_jitter_above_a_small_target_changes_nothing():
    down = np.diag([1.0, -1, -1])
    jitter = np.random.default_rng(0).normal(0, 1e-3, (50, 3))
    bearings = [horizontal_bearing(0.06 * UP + shift, down, UP) for shift in jitter]
    assert np.ptp(bearings, axis=0).max() < 1e-12


def test_the_blend_has_no_jump():
    bearings = [horizontal_bearing(np.array([0, y, 1]), FACING_MINUS_X, UP) for y in np.linspace(0, 0.5, 500)]
    assert np.abs(np.diff(bearings, axis=0)).max() < 0.02
    np.testing.assert_allclose([bearings[0], bearings[-1]], np.eye(3)[:2])


@pytest.mark.parametrize("lean", [0, 0.15, 0.25, 2])
def test_bearing_turns_with_the_world_and_ignores_scale(lean):
    offset = np.array([lean, 0, 1])
    for camera, turn in Rotation.random(40, 1).as_matrix().reshape(20, 2, 3, 3):
        turned = horizontal_bearing(1e-7 * turn @ offset, turn @ camera, turn @ UP)
        np.testing.assert_allclose(turned, turn @ horizontal_bearing(offset, camera, UP), atol=1e-9)


@pytest.mark.parametrize("offset", [(0, 0, 0), (0, 0, 1), (0, 0, -1), (-0.2, 0, 0.96**0.5)])
def test_every_degenerate_pose_gets_a_level_unit_bearing(offset):
    for rotation in Rotation.create_group("O").as_matrix():
        bearing = horizontal_bearing(np.array(offset), rotation, UP)
        np.testing.assert_allclose([bearing @ bearing, bearing @ UP], [1, 0], atol=1e-12)
