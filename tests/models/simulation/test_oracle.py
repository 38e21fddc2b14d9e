import itertools

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree

from nextview_models.errors import InvalidInput
from nextview_models.simulation.meshes import load_shape, readable_meshes
from nextview_models.simulation.oracle import true_q, true_rri
from nextview_models.simulation.scene import random_scene
from nextview_models.simulation.shapes import random_shape


@pytest.mark.parametrize("mirror", [False, True])
def test_stored_distances_match_a_whole_image_and_a_tree(scenes, mirror):
    for scene in scenes[:4]:
        scene = scene.mirrored() if mirror else scene
        camera = scene.camera
        for pose, stored in zip(scene.poses[:4], scene.distances, strict=False):
            rays = camera.rays().reshape(-1, 3) @ pose[:3, :3].T
            depth, hit = scene.tracer.cast(pose[:3, 3], rays)
            hit &= (depth >= camera.min_depth_m) & (depth <= camera.max_depth_m)
            tree = cKDTree(pose[:3, 3] + rays[hit] * depth[hit, None])
            expected = np.minimum(tree.query(scene.samples)[0] / scene.size_m, 1)
            assert np.quantile(np.abs(stored - expected), 0.99) < 1e-3


@pytest.mark.parametrize(("horizon", "discount"), [(1, 1.0), (2, 1.0), (3, 0.7), (4, 1.0)])
def test_lookahead_is_the_best_of_all_paths(horizon, discount):
    rng = np.random.default_rng(horizon)
    now, first, further, reach = (
        rng.random(30),
        rng.random((4, 30)),
        rng.random((5, 30)),
        rng.random((9, 5)) < 0.4,
    )

    def value(row, path):
        state, at = np.minimum(now, first[row]), row
        total = now.mean() - state.mean()
        for depth, move in enumerate(path, 1):
            if not reach[at, move]:
                break
            total += discount**depth * (state - np.minimum(state, further[move])).mean()
            state, at = np.minimum(state, further[move]), 4 + move
        return total / now.mean()

    expected = [
        max(value(row, p) for p in itertools.product(range(5), repeat=horizon - 1)) for row in range(4)
    ]
    assert np.allclose(true_q(now, first, further, reach, horizon, discount), expected, atol=1e-5)
    assert (np.array(expected) >= true_rri(now, first) - 1e-9).all()


def test_hidden_faces_are_not_sampled():
    nested = np.concatenate([trimesh.creation.box([side] * 3).triangles for side in (1, 0.6)])
    scene = random_scene(np.random.default_rng(0), nested, poses=16)
    side = scene.size_m / np.sqrt(3)
    assert np.allclose(np.abs(scene.samples / side - [0, 0, 0.5]).max(1), 0.5, atol=1e-4)


def test_shapes_are_seeded_finite_and_of_unit_size():
    for seed in range(300):
        shape = random_shape(np.random.default_rng(seed))
        assert np.linalg.norm(np.ptp(shape.reshape(-1, 3), axis=0)) == pytest.approx(1)
    assert np.array_equal(shape, random_shape(np.random.default_rng(seed)))


def test_an_unreadable_mesh_is_named_and_the_others_are_used(tmp_path):
    trimesh.creation.box().export(tmp_path / "good.STL", file_type="stl")
    (tmp_path / "cut.ply").write_bytes(b"ply\nformat nonsense")
    trimesh.PointCloud(np.eye(3)).export(tmp_path / "points.ply")
    skipped = []
    assert readable_meshes(tmp_path, skipped.append) == [tmp_path / "good.STL"]
    assert "cut.ply is unreadable" in skipped[0]
    assert "points.ply has no triangles" in skipped[1]
    (tmp_path / "good.STL").unlink()
    with pytest.raises(InvalidInput, match="no readable mesh"):
        readable_meshes(tmp_path, skipped.append)


def test_gltf_is_stood_upright(tmp_path):
    trimesh.creation.box([1, 3, 2]).export(tmp_path / "tall.glb")
    assert np.allclose(np.ptp(load_shape(tmp_path / "tall.glb").reshape(-1, 3), axis=0), [1, 2, 3])
