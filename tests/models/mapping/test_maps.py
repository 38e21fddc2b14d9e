import itertools

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from nextview_models.mapping import inner_map
from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera, facing
from nextview_models.mapping.features import _squared_distance, extract_features
from nextview_models.mapping.lattice import CENTERS, place_lattice
from nextview_models.mapping.records import cloud_record, depth_record
from nextview_models.mapping.target_map import TargetMap

UP = np.array([0.0, 0, 1])
CAMERA = Camera(160, 120, 130, 130, 79.5, 59.5)
POSE = facing(np.array([[3.0, 0, 0]]), np.zeros(3))[0]


def mapped(record):
    target_map = TargetMap(place_lattice(Box(np.zeros(3), np.ones(3), np.eye(3)), UP, POSE))
    target_map.add(record)
    return target_map


@pytest.mark.parametrize("seed", range(8))
def test_the_lattice_ignores_the_order_and_sign_of_the_box_axes(seed):
    rng = np.random.default_rng(seed)
    rotation, extents = Rotation.random(random_state=seed).as_matrix(), rng.uniform(0.1, 2, 3)
    expected = place_lattice(Box(np.zeros(3), extents, rotation), UP, POSE)
    assert np.allclose(expected.world_from_lattice[:, 2], UP)
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * extents @ rotation.T
    assert (np.abs(expected.points(corners)) < expected.half).all()
    for order in map(list, itertools.permutations(range(3))):
        other = rotation[:, order] * rng.choice([-1, 1], 3)
        lattice = place_lattice(Box(np.zeros(3), extents[order], other), UP, POSE)
        assert np.allclose(lattice.world_from_lattice, expected.world_from_lattice)
        assert np.allclose(lattice.half, expected.half)


def test_a_wall_is_marked_where_it_stands_with_free_space_before_it():
    target_map = mapped(depth_record(np.full((120, 160), 2.8, np.float32), POSE, CAMERA))
    x_m = CENTERS * target_map.lattice.half[0] * target_map.lattice.unit_m
    assert np.flatnonzero(target_map.inner.cells[inner_map.COUNT].sum((1, 2))) == [np.abs(x_m - 0.2).argmin()]
    assert ((target_map.inner.cells[inner_map.AHEAD] > 0) == (x_m > 0.2)[:, None, None]).all()
    sums = target_map.inner.facing.sum((0, 1, 2))
    assert np.allclose(sums[:3] / sums[6], [1, 0, 0], atol=1e-3)


@pytest.mark.parametrize(("sky", "free"), [(np.inf, True), (0, False), (np.nan, False)])
def test_only_infinity_says_that_space_is_free(sky, free):
    target_map = mapped(depth_record(np.full((120, 160), sky, np.float32), POSE, CAMERA))
    assert ((target_map.inner.cells[inner_map.AHEAD] > 0) == free).all()
    assert all(np.isfinite(array).all() for array in extract_features(target_map))


def test_a_cloud_all_around_the_sensor_keeps_its_points():
    rng = np.random.default_rng(0)
    directions = Rotation.random(400, random_state=0).apply([1, 0, 0])
    points = directions * rng.uniform(1, 4, (400, 1))
    views = cloud_record(points, np.eye(4)).views
    kept = np.concatenate(
        [(v.camera.rays() * v.depth_m[..., None])[v.depth_m > 0] @ v.sensor_from_camera.T for v in views]
    )
    assert len(views) == 6
    assert np.quantile(np.linalg.norm(points[:, None] - kept, axis=-1).min(1), 0.98) < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_distances_match_scipy(seed):
    rng = np.random.default_rng(seed)
    count, cell = (rng.random((32, 32, 32)) < 0.002).astype(np.float32), rng.uniform(0.004, 0.03, 3)
    expected = ndimage.distance_transform_edt(count == 0, cell) ** 2
    assert np.allclose(_squared_distance(count, cell.astype(np.float32)), expected, atol=1e-6)


@pytest.mark.parametrize("depth_m", [1e-44, 1e-30, 1e-20, 1e-5, 1e9])
def test_any_reading_from_inside_the_box_gives_finite_features(depth_m):
    inside = facing(np.array([[0.2, 0, 0]]), np.zeros(3))[0]
    target_map = mapped(depth_record(np.full((120, 160), depth_m, np.float32), inside, CAMERA))
    assert all(np.isfinite(array).all() for array in extract_features(target_map))
