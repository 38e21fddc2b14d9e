import re
from pathlib import Path

import numpy as np
import pytest
import trimesh
from tests.server.scanning.blocks import CAMERA, CRATE, World, looking, orbit, target_of

from nextview_client import InvalidRequest, Status, Target

TOUCHING = ((0.2, -0.1, 0), (0.5, 0.1, 0.2))
LOOSE = Target((0, 0, 0.12), (0.7, 0.6, 0.44))


def off_crate(vertices):
    """Each vertex's distance from the crate's sides and top."""
    beyond = np.c_[np.abs(vertices[:, :2]), vertices[:, 2]] - CRATE[1]
    return np.abs(beyond.max(1))


def test_the_mesh_is_the_object_alone_and_faces_outward(client, tmp_path):
    neighbour = ((0.3, -0.1, 0), (0.7, 0.1, 0.2))  # reaches into the box
    surface = World(CRATE, neighbour).show(client.open_scene(), orbit(5)).surface(LOOSE)
    assert off_crate(surface.vertices).max() < 2 * surface.voxel_m < 0.03
    assert np.median(off_crate(surface.vertices)) < 0.002
    assert (((surface.vertices - (0, 0, 0.15)) * surface.normals).sum(1) > 0).mean() > 0.99

    surface.save(tmp_path / "crate.ply")
    mesh = trimesh.load(tmp_path / "crate.ply", process=False)
    np.testing.assert_array_equal(mesh.vertices, surface.vertices)
    np.testing.assert_array_equal(mesh.faces, surface.faces)
    assert mesh.area == pytest.approx(0.12 + 1.4 * 0.3, rel=0.15)
    assert ((mesh.face_normals * surface.normals[surface.faces[:, 0]]).sum(1) > 0).mean() > 0.99
    with pytest.raises(InvalidRequest, match="PLY"):
        surface.save(tmp_path / "crate.obj")


def test_a_label_leaves_out_what_touches_and_a_bad_pose_is_outvoted(client):
    world = World(CRATE, TOUCHING)
    scene = world.show(client.open_scene(check_conventions=False), orbit(4), labelled=True)
    (depth, labels), wrong = world.image(orbit(4)[1]), orbit(4)[1]
    wrong[:3, 3] += (-0.06, 0.06, 0.06)
    scene.observe(depth, wrong, CAMERA, labels=labels)
    surface = scene.surface(Target(LOOSE.center, LOOSE.extents, label=1))
    assert len(surface.faces) > 1000 and off_crate(surface.vertices).max() < 2 * surface.voxel_m


def test_a_sheet_thinner_than_a_voxel_keeps_both_faces(client):
    sheet = ((-0.001, -0.2, 0), (0.001, 0.2, 0.3))
    scene = World(sheet).show(client.open_scene(), [looking((x, 0.1, 0.5)) for x in (1, -1)])
    surface = scene.surface(Target((0, 0, 0.15), (0.1, 0.45, 0.35)))
    mesh = trimesh.Trimesh(surface.vertices, surface.faces, process=False)
    for side in (1, -1):
        assert mesh.area_faces[mesh.face_normals[:, 0] * side > 0.7].sum() == pytest.approx(0.12, rel=0.2)


def test_a_target_that_was_not_seen_has_an_empty_mesh(client):
    scene = client.open_scene()
    assert scene.surface(LOOSE).faces.shape == (0, 3)
    assert World(CRATE).show(scene, orbit(1)).surface(target_of(CRATE, label=3)).vertices.shape == (0, 3)


def test_the_manuals_loop_stops_by_itself_with_the_whole_mesh(client, tmp_path, monkeypatch):
    class Arm:
        def can_reach(self, poses):
            return poses[:, 2, 3] > 0.1

        def capture(self, pose):
            return World(np.divide(CRATE, 5)).image(pose)[0], pose, CAMERA

    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs/scanning.md").read_text()
    start = looking((0.2, 0.1, 0.2), (0, 0, 0.03))
    names = {"client": client, "arm": Arm(), "start": start, "click": (0, 0, 0.06), "Status": Status}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["scores"].status is not Status.SCANNING
    assert trimesh.load("mug.ply").area == pytest.approx((0.12 + 1.4 * 0.3) / 25, rel=0.15)


def test_a_face_that_was_only_grazed_is_closed(client):
    poses = [looking((1, 0.4, 0.5)), looking((-0.5, -0.5, 0.5))]
    surface = World(CRATE).show(client.open_scene(), poses).surface(target_of(CRATE))
    mesh = trimesh.Trimesh(surface.vertices, surface.faces, process=False)
    assert mesh.area_faces[mesh.face_normals[:, 1] > 0.7].sum() > 0.7 * 0.4 * 0.3
