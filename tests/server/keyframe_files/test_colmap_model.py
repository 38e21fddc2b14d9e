import struct

import numpy as np
import pytest

from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.colmap import ColmapCamera, read_colmap

HALF = 0.5**0.5
TEXT = {
    "cameras.txt": b"# cameras\n3 SIMPLE_RADIAL 640 480 500 320 240 0.25\n",
    "images.txt": (
        f"# images\n5 {HALF} 0 0 {HALF} 1 2 3 3 frame 10.png\n1.5 2.5 70 3 4 -1\n"
        "8 1 0 0 0 0 0 0 3 frame 11.png\n\n9 1 0 0 0 0 0 0 3 frame 9.png\n1 2 71\n"
    ).encode(),
    "points3D.txt": b"# points\n70 1 2 3 9 9 9 0.5 5 0 5 1\r\n71 4 5 6 9 9 9 0.5 9 0 5 2\r\n",
}
BINARY = {
    "cameras.bin": struct.pack("<QiiQQ4d", 1, 3, 2, 640, 480, 500, 320, 240, 0.25),
    "images.bin": struct.pack(
        "<Qi7di13sQddq", 3, 5, HALF, 0, 0, HALF, 1, 2, 3, 3, b"frame 10.png", 1, 1.5, 2.5, 70
    )
    + struct.pack("<i7di13sQ", 8, 1, 0, 0, 0, 0, 0, 0, 3, b"frame 11.png", 0)
    + struct.pack("<i7di12sQ", 9, 1, 0, 0, 0, 0, 0, 0, 3, b"frame 9.png", 0),
    "points3D.bin": struct.pack("<QQ3d3BdQ4i", 2, 70, 1, 2, 3, 9, 9, 9, 0.5, 2, 5, 0, 5, 1)
    + struct.pack("<Q3d3BdQ4i", 71, 4, 5, 6, 9, 9, 9, 0.5, 2, 9, 0, 5, 2),
}


def write(project, files):
    (project / "sparse/0").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (project / "sparse/0" / name).write_bytes(content)
    return project


def seen(model):
    return [(image, model.points.ids[rows].tolist()) for image, rows in model.seen_by_image().items()]


@pytest.mark.parametrize("files", [TEXT, BINARY])
def test_text_and_binary_give_cameras_poses_points_and_tracks(tmp_path, files):
    model = read_colmap(write(tmp_path, files))
    assert model.cameras == {3: ColmapCamera("SIMPLE_RADIAL", 640, 480, (500, 320, 240, 0.25))}
    assert (model.images[5].name, model.images[5].camera_id) == ("frame 10.png", 3)
    camera_from_world = [[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]]
    np.testing.assert_allclose(model.images[5].world_from_camera @ camera_from_world, np.eye(4), atol=1e-12)
    assert model.points.positions.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert seen(model) == [(9, [71]), (5, [70, 71]), (8, [])]


def test_the_points_file_alone_gives_tracks(tmp_path):
    write(tmp_path, {"points3D.bin": BINARY["points3D.bin"]})
    assert seen(read_colmap(tmp_path / "sparse/0/points3D.bin")) == [(5, [70, 71]), (9, [71])]


@pytest.mark.parametrize("name", BINARY)
def test_a_file_cut_short_anywhere_is_named(tmp_path, name):
    for length in range(0, len(BINARY[name]), 7):
        with pytest.raises(InvalidInput, match=f"{name}: damaged"):
            read_colmap(write(tmp_path, BINARY | {name: BINARY[name][:length]}))


def test_files_of_two_models_are_refused(tmp_path):
    with pytest.raises(InvalidInput, match="names image 6"):
        read_colmap(write(tmp_path, TEXT | {"points3D.txt": b"1 0 0 0 0 0 0 0 6 0\n"}))
