import numpy as np
import pytest
from scipy.spatial import cKDTree

from nextview_models.simulation.scene import QUICK_RAY_SPACING, random_scene
from nextview_models.simulation.setups import Setup
from nextview_models.training.shards import encode_shard, read_shard


@pytest.fixture(scope="module", params=list(Setup)[1:])
def scene(request):
    rng, dark = np.random.default_rng(3), request.param in (Setup.TABLE, Setup.HELD)
    return random_scene(rng, poses=16, setup=request.param, dark=dark, ray_spacing=QUICK_RAY_SPACING)


def test_stored_distances_are_those_of_the_sensors_own_pixels(scene):
    row = scene.squared.mean(1).argmin()
    scene, camera = scene.mirrored(), scene.mirrored().camera.resampled(1)
    eye, rays = scene.poses[row, :3, 3], camera.rays().reshape(-1, 3) @ scene.poses[row, :3, :3].T
    hits = scene.tracer.trace(eye, rays)
    read = hits.on_target & ~scene.blindness.loses(eye, rays, hits)
    read &= (hits.reach >= camera.min_depth_m) & (hits.reach <= camera.max_depth_m)
    exact = cKDTree(eye + rays[read] * hits.reach[read, None]).query(scene.samples)[0] / scene.size_m
    excess = scene.distances[row] - exact
    assert excess.min() > -2e-3 and np.quantile(excess, 0.9) < QUICK_RAY_SPACING
    assert ((scene.distances[row] < 0.01) != (exact < 0.01)).mean() < 0.05


def test_a_shard_keeps_the_set_up_and_what_the_sensor_cannot_read(scene, tmp_path):
    (tmp_path / "shard").write_bytes(encode_shard([scene], 0))
    loaded = read_shard(tmp_path / "shard")[0].load()
    assert (loaded.setup, loaded.camera, loaded.blindness) == (scene.setup, scene.camera, scene.blindness)
    assert np.array_equal(loaded.in_sight, scene.in_sight)
    assert (scene.in_sight < scene.distances - 0.05).any() == bool(scene.blindness.dark_spots)
