import numpy as np
import pytest

from nextview_client import Intrinsics, InvalidRequest, Target
from nextview_client.proposals import propose_candidates

CENTER = np.array([5e5, 5e6, 1.0])
TARGET = Target(center=CENTER, extents=(2 / 3, 2 / 3, 1 / 3))  # its diagonal is 1 m


def camera(focal=540.0, **depth_range):
    return Intrinsics(width=640, height=480, fx=focal, fy=focal, cx=319.5, cy=239.5, **depth_range)


def distances(**options):
    return np.linalg.norm(propose_candidates(TARGET, **options)[:, :3, 3] - CENTER, axis=1)


@pytest.mark.parametrize("up", [(0, 0, 1), (0, -2, 0), (1, 2, 3)])
@pytest.mark.parametrize("elevations", [(0, 1.3), (np.pi / 2, np.pi / 2)])
def test_views_are_rigid_upright_and_face_the_target(up, elevations):
    poses = propose_candidates(TARGET, 64, up, elevations_rad=elevations)
    rotation, offset = poses[:, :3, :3], CENTER - poses[:, :3, 3]
    np.testing.assert_allclose(rotation @ rotation.swapaxes(1, 2), [np.eye(3)] * 64, atol=1e-12)
    np.testing.assert_allclose(np.linalg.det(rotation), 1)
    np.testing.assert_allclose(rotation[..., 2], offset / np.linalg.norm(offset, axis=1)[:, None], atol=1e-8)
    np.testing.assert_allclose(rotation[..., 0] @ up, 0, atol=1e-12)
    assert (rotation[..., 1] @ up < 1e-9).all() and (offset @ up < 1e-6).all()


def test_views_surround_the_target_evenly():
    x, y, _ = (propose_candidates(TARGET)[:, :3, 3] - CENTER).T
    assert np.ptp(np.histogram(np.arctan2(y, x), 8, (-np.pi, np.pi))[0]) <= 6
    np.testing.assert_allclose([distances().min(), distances().max()], [0.8, 1.8], atol=0.02)


def test_the_seed_alone_decides_the_table():
    np.testing.assert_array_equal(distances(seed=1), distances(seed=1))
    assert not np.allclose(distances(seed=1), distances(seed=2))


def test_distances_suit_the_camera():
    assert distances(camera=camera(2000)).min() > distances(camera=camera()).max()
    assert distances(camera=camera(100)).min() > 0.5
    assert distances(camera=camera(min_depth_m=3)).min() >= 3.5 - 1e-6
    assert distances(camera=camera(2000, max_depth_m=1)).max() <= 1 + 1e-6


def test_a_ground_robots_views_stay_at_its_height():
    np.testing.assert_allclose(propose_candidates(TARGET, floor_m=2.2, ceiling_m=2.2)[:, 2, 3], 2.2)
    assert 0.5 <= propose_candidates(TARGET, elevations_rad=(-1, 1), floor_m=0.5)[:, 2, 3].min() < 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": -1}, "count"),
        ({"up": (0, 0, 0)}, "up"),
        ({"elevations_rad": (10, 60)}, "radians"),
        ({"radii": (2, 1)}, "radii"),
        ({"floor_m": 9}, "floor_m"),
        ({"camera": camera(max_depth_m=0.3)}, "range"),
    ],
)
def test_impossible_options_are_named(options, message):
    with pytest.raises(InvalidRequest, match=message):
        propose_candidates(TARGET, **options)
