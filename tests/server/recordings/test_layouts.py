"""Every layout of depth images gives the same scan, or names what it leaves open."""

import json
import re
from functools import partial

import numpy as np
import pytest
from tests.server.recordings import layouts, scan
from tests.server.recordings.layouts import PINHOLE, lines, write

from nextview_models.errors import InvalidInput
from nextview_server.recordings.formats import read_recording
from nextview_server.recordings.recording import ReadOptions

Y, Z = (0, 1, 0), (0, 0, 1)
MILLIMETRES = {"depth_unit_m": 0.001}
# The writer, the flags that it needs, and its up.
LAYOUTS = {
    "7-Scenes": (layouts.write_7_scenes, {}, None),
    "ScanNet": (layouts.write_scannet, {}, Z),
    "Replica": (layouts.write_replica, {}, Z),
    "Open3D": (layouts.write_open3d, {}, None),
    "KITTI": (layouts.write_kitti, {"depth_unit_m": 1 / 256}, None),
    "EuRoC": (layouts.write_euroc, MILLIMETRES, Z),
    "RTAB-Map": (layouts.write_rtab_map, {}, Z),
    "RTAB-Map's robot": (partial(layouts.write_rtab_map, by_id=True, poses="poses"), {}, Z),
    "Stray": (layouts.write_stray, {}, Y),
    "BOP": (layouts.write_bop, {}, None),
    "BOP's object": (partial(layouts.write_bop, placed=False), {}, None),
    "nerfstudio": (layouts.write_nerfstudio, {}, None),
    "pose files": (layouts.write_pose_files, {"intrinsics": PINHOLE, **MILLIMETRES}, None),
}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "scan"


def read(path, **options):
    return read_recording(path, ReadOptions(**options))


def assert_reads(folder, name):
    _, flags, up = LAYOUTS[name]
    recording = read(folder, **flags)
    scan.assert_is_the_scan(recording, scan.Y_UP_FROM_Z_UP if up == Y else None)
    assert recording.up == up


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_scan_in_any_letter_case(folder, name):
    assert_reads(LAYOUTS[name][0](folder), name)
    for path in sorted(folder.rglob("*"), reverse=True):
        write(path.with_name(f"._{path.name}.txt"), "left by macOS")
        path.rename(path.with_name(path.name.upper()))
    assert_reads(folder, name)


def resave(text, separator, extra):
    rows = [re.split(r"\s*,\s*" if "," in text else r"\s+", line.strip()) for line in text.splitlines()]
    rows = [row + [extra] * bool(extra) for row in rows]
    return "\ufeffScan 2\r\n\r\n" + lines(rows, separator).upper().replace("\n", "\r\n\r\n")


@pytest.mark.parametrize(("separator", "extra"), [(";", "ok"), ("\t", ""), (",", "7"), (" ", "0.5")])
@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("ScanNet", "*/*.txt"),
        ("Replica", "traj.txt"),
        ("Open3D", "*.log"),
        ("KITTI", "poses.txt"),
        ("EuRoC", "*/*/*.csv"),
        ("RTAB-Map's robot", "*.txt"),
        ("Stray", "*.csv"),
    ],
)
def test_another_separator_a_title_and_an_extra_column_change_nothing(
    folder, name, pattern, separator, extra
):
    for path in LAYOUTS[name][0](folder).glob(pattern):
        text = resave(path.read_text(), separator, extra)
        path.write_text(text.replace(".", ",") if separator == ";" else text, encoding="utf-8")
    assert_reads(folder, name)


TIMED = [[scan.START_S + time, *scan.seven(pose)] for time, pose in zip(scan.TIMES, scan.POSES, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        lines([*row, 10 + i] for i, row in enumerate(TIMED)),
        lines([i, *row] for i, row in enumerate(TIMED)),
        lines([f"{row[0] * 1e9:.0f}", *row[1:]] for row in TIMED),
        lines([f"{row[0] * 1e9:.0f}", *row[1:4], row[7], *row[4:7], *[0] * 9] for row in TIMED),
        lines(row[1:] for row in TIMED),
        lines([row[0], *pose[:3].ravel()] for row, pose in zip(TIMED, scan.POSES, strict=True)),
        lines(scan.POSES.reshape(-1, 4)),
        ",qw,qx,qy,qz,Time (s),x,y,z\n"
        + lines(([i, r[7], *r[4:7], *r[:4]] for i, r in enumerate(TIMED)), ","),
        "# the columns are time x y z qw qx qy qz\n" + lines([*r[:4], r[7], *r[4:7]] for r in TIMED),
    ],
    ids=["id", "index", "ns", "EuRoC", "no time", "timed KITTI", "stacked", "pandas", "sentence"],
)
def test_any_kind_of_trajectory_may_be_given(folder, text):
    write(scan.write_tum(folder) / "other.txt", text)
    scan.assert_is_the_scan(read(folder, trajectory=folder / "other.txt"))


@pytest.mark.parametrize("name", ["KITTI", "EuRoC", "pose files"])
def test_a_depth_unit_that_the_layout_leaves_open_is_asked_for(folder, name):
    with pytest.raises(InvalidInput, match="Give --depth-unit"):
        read(LAYOUTS[name][0](folder), intrinsics=PINHOLE)


def test_an_unknown_folder_is_told_what_was_looked_for(folder):
    layouts.write_depth(folder, "depth/{}.png")
    with pytest.raises(InvalidInput, match=r"(?s)not a recording.*ScanNet.*odometry\.csv.*transforms\.json"):
        read(folder)


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("ScanNet", "pose/9.txt", scan.POSES[2].T, r"9\.png: its pose is transposed"),
        ("ScanNet", "pose/9.txt", 2 * scan.POSES[2], "not a rotation"),
        ("ScanNet", "pose/9.txt", "1 2 3\n", r"9\.txt: expected a 4x4"),
        ("ScanNet", "intrinsic/intrinsic_depth.txt", layouts.K.T, "fx 0 cx"),
        ("KITTI", "poses.txt", scan.POSES[:4, :3].reshape(-1, 12), "4 poses without times, for 5"),
        ("KITTI", "poses.txt", np.full((5, 11), 0.3), "Add a header"),
        ("Open3D", "trajectory.log", lines([[0, 0, 1], *np.eye(4)[:3]]), "5 lines for each"),
        ("Open3D", "camera_intrinsic.json", "{", "not JSON"),
        ("Stray", "camera_matrix.csv", layouts.K * [[3], [3], [1]], "Give --intrinsics"),
        ("BOP", "scene_camera.json", "[]", "scene_camera.json"),
        ("BOP's object", "scene_gt.json", {}, "no poses"),
        ("nerfstudio", "transforms.json", {"frames": [{"file_path": "a.jpg"}]}, "depth_file_path"),
        (
            "nerfstudio",
            "transforms.json",
            {"frames": [{"depth_file_path": "a"}]},
            "'transform_matrix' is missing",
        ),
        ("nerfstudio", "transforms.json", {"camera_model": "OPENCV_FISHEYE"}, "pinhole"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(folder, name, file, content, message):
    write(LAYOUTS[name][0](folder) / file, content)
    with pytest.raises(InvalidInput, match=message):
        read(folder, **LAYOUTS[name][1])


def test_scannets_lost_and_missing_poses_are_left_out_and_counted(folder):
    write(layouts.write_scannet(folder) / "pose/8.txt", np.full((4, 4), -np.inf))
    write(folder / "pose/10.txt", np.eye(4))
    (folder / "pose/30.txt").unlink()
    recording = read(folder)
    np.testing.assert_allclose(recording.world_from_sensors, scan.POSES[[0, 2]], atol=1e-6)
    assert [note[:12] for note in recording.notes[:2]] == ["2 frames hav", "1 frames are"]


def test_strays_lowest_confidence_and_nerfstudios_black_mask_drop_depth(tmp_path):
    lower_half = np.repeat(np.uint8([0, 1]), 60 * 160).reshape(120, 160)
    write(layouts.write_stray(tmp_path / "stray") / "confidence/000000.png", lower_half)
    nerf = layouts.write_nerfstudio(tmp_path / "nerf")
    write(nerf / "mask.png", 255 * lower_half.repeat(2, 0).repeat(2, 1))
    fields = json.loads((nerf / "transforms.json").read_text())
    fields["frames"][-1]["mask_path"] = "mask.png"
    write(nerf / "transforms.json", fields)
    for path in (tmp_path / "stray", nerf / "transforms.json"):
        np.testing.assert_allclose(read(path).frames[0].depth, scan.DEPTHS[0] * lower_half, atol=1e-3)


def test_bops_masks_are_labelled_by_object_and_copies_are_told_apart(folder):
    frames = read(layouts.write_bop(folder), label=7).frames
    np.testing.assert_array_equal([frame.labels for frame in frames], np.where(scan.CRATE_MASKS, 7, 3))
    write(folder / "scene_gt.json", (folder / "scene_gt.json").read_text().replace('id": 3', 'id": 7'))
    np.testing.assert_array_equal(
        read(folder, label=7).frames[0].labels, np.where(scan.CRATE_MASKS[0], 1007, 7)
    )


@pytest.mark.parametrize(
    ("paint", "label"),
    [
        (lambda mask: np.uint16(300) * mask, 300),
        (lambda mask: np.uint8(255) * mask, 1),
        (lambda mask: np.dstack([np.uint8(255) * mask.repeat(3, 0).repeat(3, 1)] * 3), 1),
    ],
    ids=["numbers", "white", "large RGB"],
)
def test_label_images_beside_the_depth_are_read_where_there_are_any(folder, paint, label):
    write(layouts.write_scannet(folder) / "Masks/mask_009.png", paint(scan.CRATE_MASKS[2]))
    frames = read(folder, label=label).frames
    assert [frame.labels is not None for frame in frames] == [False, False, True, False, False]
    np.testing.assert_array_equal(frames[2].labels, label * scan.CRATE_MASKS[2])


def test_a_colour_picture_is_no_label_image_and_matters_only_with_a_label(folder):
    write(layouts.write_scannet(folder) / "labels/9.png", np.full((120, 160, 3), (9, 0, 0), np.uint8))
    assert_reads(folder, "ScanNet")
    with pytest.raises(InvalidInput, match=r"9\.png: .* colour picture"):
        read(folder, label=1)
