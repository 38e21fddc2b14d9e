import numpy as np
import pytest

from nextview_client import Intrinsics
from nextview_client.thinning import (
    MAX_CLOUD_POINTS,
    Image,
    detail_of,
    thin_camera,
    thin_cloud,
    thin_depth,
    thin_image,
)


def camera_of(width, height):
    return Intrinsics(width, height, 0.8 * width, 0.9 * width, 0.48 * width, 0.53 * height)


def slope(camera):
    """An image whose every pixel encodes its own ray."""
    v, u = np.mgrid[: camera.height, : camera.width]
    return 20 + (u - camera.cx) / camera.fx + 7 * (v - camera.cy) / camera.fy


@pytest.mark.parametrize("size", [(256, 192), (640, 480), (641, 483), (848, 480), (1920, 1080)])
def test_kept_pixels_keep_their_rays_and_thinning_again_changes_nothing(size):
    depth, camera = thin_depth(slope(camera_of(*size)), camera_of(*size))
    assert 0.55 < depth.size / (160 * 120) < 1.6
    np.testing.assert_allclose(depth, slope(camera), atol=1e-9)
    assert camera == thin_camera(camera_of(*size)) == thin_camera(camera)


@pytest.mark.parametrize("size", [(160, 120), (224, 172), (8, 8)])
def test_an_image_near_the_models_size_is_untouched(size):
    image = slope(camera_of(*size))
    depth, camera = thin_depth(image, camera_of(*size))
    assert depth is image and camera == camera_of(*size)


@pytest.mark.parametrize("hole", [0.0, np.nan])
def test_sparse_depth_keeps_a_point_in_every_block_that_had_one(hole):
    rng = np.random.default_rng(0)
    sparse = np.where(rng.random((480, 640)) < 0.003, rng.uniform(1, 2, (480, 640)), hole)
    before = sparse.copy()
    depth, _ = thin_depth(sparse, camera_of(640, 480))
    blocks = sparse.reshape(120, 4, 160, 4)
    np.testing.assert_array_equal(depth > 0, (blocks > 0).any((1, 3)))
    assert (blocks == depth[:, None, :, None]).any((1, 3))[depth > 0].all()
    np.testing.assert_array_equal(sparse, before)


def test_a_large_cloud_keeps_every_beam_and_wastes_no_room_on_missing_points():
    beams = np.tile(np.arange(1.0, 65.0), 40_000)
    points = np.column_stack([beams, beams, beams])
    points[len(points) // 2 :] = np.nan
    kept = thin_cloud(points)
    assert len(kept) == MAX_CLOUD_POINTS
    assert np.bincount(kept[:, 0].astype(int))[1:].min() > 0.8 * MAX_CLOUD_POINTS / 64


@pytest.mark.parametrize("size", [(256, 192), (640, 480), (848, 480), (1920, 1080)])
def test_the_detail_is_finer_and_its_pixels_keep_their_rays(size):
    camera = camera_of(*size)
    depth, fine, _ = detail_of(Image(slope(camera), camera))
    np.testing.assert_allclose(depth, slope(fine), atol=1e-9)
    assert 2 * fine.stride <= thin_camera(camera).stride and fine.fx * fine.stride == pytest.approx(camera.fx)
    assert detail_of(Image(slope(thin_camera(camera)), thin_camera(camera))) is None


def test_a_label_stays_with_its_reading():
    rng = np.random.default_rng(0)
    depth = np.where(rng.random((480, 640)) < 0.2, rng.integers(1, 999, (480, 640)), 0)
    for kept in (reduce(Image(depth, camera_of(640, 480), 2 * depth)) for reduce in (thin_image, detail_of)):
        np.testing.assert_array_equal(kept.labels, 2 * kept.depth)
