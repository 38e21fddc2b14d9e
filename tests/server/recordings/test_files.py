import re

import numpy as np
import pytest
from PIL import Image
from tests.server.recordings import scan

from nextview_client.conventions import from_rotation
from nextview_models.errors import InvalidInput
from nextview_server.recordings.formats import read_recording
from nextview_server.recordings.recording import ReadOptions
from nextview_server.recordings.trajectory import Trajectory


@pytest.fixture
def tum(tmp_path):
    return scan.write_tum(tmp_path / "scan")


def read(path, **options):
    return read_recording(path, ReadOptions(**options))


def edit(path, change):
    path.write_text(change(path.read_text()), encoding="utf-8", newline="")


def test_tum_depth_gets_the_pose_of_its_own_time(tum):
    scan.assert_is_the_scan(read(tum))
    (tum / "depth.txt").unlink()
    scan.assert_is_the_scan(read(tum))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(" ", ","),
        lambda text: text.replace(" ", ", "),
        lambda text: text.replace(" ", "\t").replace("\n", "\t\r\n\r\n"),
        lambda text: re.sub(r"(?<![/.\d])(\d+)\.", r"\1,", text).replace(" ", ";"),
        lambda text: "\ufeffMy scan\n" + text.replace("# ", "").replace("/", "\\"),
        lambda text: "\n".join(reversed(text.splitlines())),
        lambda text: text + text,
        lambda text: re.sub(r"(?m)^(.+)$", r'"\1",checked', text),
    ],
)
def test_tum_tables_read_the_same_however_they_were_saved(tum, change):
    edit(tum / "groundtruth.txt", change)
    edit(tum / "depth.txt", change)
    scan.assert_is_the_scan(read(tum))


def test_a_header_decides_the_order_of_the_columns(tum):
    table = np.loadtxt(tum / "groundtruth.txt")[:, [0, 1, 2, 3, 7, 4, 5, 6]]
    np.savetxt(tum / "groundtruth.txt", table, "%.5f", header="time x y z qw qx qy qz")
    scan.assert_is_the_scan(read(tum))


def test_frames_while_tracking_was_lost_are_left_out_and_counted(tum):
    edit(
        tum / "groundtruth.txt",
        lambda text: re.sub(r"(?m)^(1700000002\.[0-4]\d+) .*", r"\1" + " 0" * 7, text),
    )
    recording = read(tum)
    np.testing.assert_allclose(recording.world_from_sensors, scan.POSES[[0, 1, 3, 4]], atol=2e-4)
    assert "1 frames have no pose" in recording.notes[0]


@pytest.mark.parametrize(("second", "kept"), [(0, [1, 2, 3, 4]), (2, [0, 1, 3, 4]), (4, [0, 1, 2, 3])])
def test_frames_whose_pose_is_the_identity_are_left_out_and_counted(tum, second, kept):
    edit(
        tum / "groundtruth.txt",
        lambda text: re.sub(rf"(?m)^(170000000{second}\.0\d+) .*", r"\1 0 0 0 0 0 0 1", text),
    )
    recording = read(tum)
    np.testing.assert_allclose(recording.world_from_sensors, scan.POSES[kept], atol=2e-4)
    assert re.match("1 frames .* identity", recording.notes[0])


def test_a_world_that_starts_at_the_first_camera_keeps_its_first_frames(tum):
    poses = np.linalg.inv(scan.POSES[1]) @ scan.POSES[[1, 1, 2, 3, 4]]
    rows = [[scan.START_S + time, *scan.seven(pose)] for time, pose in zip(scan.TIMES, poses, strict=True)]
    np.savetxt(tum / "groundtruth.txt", rows, "%.6f")
    np.testing.assert_allclose(read(tum).world_from_sensors, poses, atol=2e-4)


def test_readings_out_of_range_and_the_largest_integer_are_no_surface(tum):
    depth = scan.DEPTHS[0] * 5000
    depth[100:, :20], depth[100:, 20:40], depth[100:, 40:60] = 500, 65535, 20_000
    scan.save_depth(next(tum.glob("depth/*0.025.png")), depth)
    recording = read(tum, min_depth_m=0.2, max_depth_m=3)
    assert recording.frames[0].depth[110, [10, 30, 50]].tolist() == [0, 0, np.inf]
    assert (recording.camera.min_depth_m, recording.camera.max_depth_m) == (0.2, 3)
    with pytest.raises(InvalidInput, match="no reading lies between"):
        read(tum, min_depth_m=200)


def test_frames_are_loaded_at_full_size_and_kept_thinned(tum):
    for path in tum.glob("depth/*"):
        scan.save_depth(path, np.full((480, 640), 5000))
    recording = read(tum, intrinsics=(520, 520, 319.5, 239.5))
    assert {frame.depth.shape for frame in recording.load()} == {(480, 640)}
    assert {frame.depth.shape for frame in recording.frames} == {(120, 160)}


def test_poses_are_not_invented_across_gaps_or_beyond_the_ends():
    trajectory = Trajectory.of(
        times := np.array([0, 0.1, 5]), from_rotation(np.eye(3), np.outer(times, (1, 0, 0)))
    )
    x = trajectory.at(np.array([-1, -0.01, 0.025, 0.11, 2, 5, 6]), 0.2)[:, 0, 3]
    np.testing.assert_allclose(x, [np.nan, 0, 0.025, 0.1, np.nan, 5, np.nan])


def test_thinning_keeps_the_newest_frame(tum):
    for options, rows in [({"max_frames": 1}, [4]), ({"max_frames": 2, "frames": slice(1, 4)}, [1, 3])]:
        np.testing.assert_allclose(read(tum, **options).world_from_sensors, scan.POSES[rows], atol=2e-4)


def test_flags_come_before_settings_and_settings_before_the_folders_name(tum):
    edit(tum / "camera.yaml", lambda text: text + "RGBD.DepthMapFactor: 2500.0  # halves\n")
    folder = tum.rename(tum.with_name("rgbd_dataset_freiburg1_desk"))
    np.testing.assert_allclose(read(folder).frames[0].depth, 2 * scan.DEPTHS[0], atol=1e-3)
    assert read(folder).camera.fx == scan.FOCAL
    assert read(folder, intrinsics=(99, 99, 80, 60)).camera.fx == 99
    scan.assert_is_the_scan(read(folder, depth_unit_m=0.0002))
    (folder / "camera.yaml").unlink()
    scan.save_depth(next(folder.glob("depth/*0.025.png")), np.ones((480, 640)))
    assert read(folder, frames=slice(1)).camera.fx == 517.3


def test_a_slams_trajectory_leaves_up_open(tum):
    assert read(tum).up == (0, 0, 1)
    (tum / "groundtruth.txt").rename(tum / "KeyFrameTrajectory.txt")
    assert read(tum).up is None


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("groundtruth.txt", lambda text: text.replace("17000", "18000"), "one clock"),
        ("groundtruth.txt", lambda text: text[:-30], "line 85.*columns"),
        ("groundtruth.txt", lambda text: text + "1700000009 0 0 0 1 2 3 4", "line 86.*length"),
        ("groundtruth.txt", lambda text: "", "no row"),
        ("depth.txt", lambda text: text.replace(".png", ".jpg"), "jpg: cannot read"),
        ("depth.txt", lambda text: text + "oops", "line 7"),
        ("camera.yaml", lambda text: "", "--intrinsics"),
        ("camera.yaml", lambda text: text.replace("130.0", "130,5"), "positive number"),
        ("camera.yaml", lambda text: text + "Camera.fx: 7", "second value"),
    ],
)
def test_a_damaged_tum_folder_is_refused_with_the_cause(tum, name, change, message):
    edit(tum / name, change)
    with pytest.raises(InvalidInput, match=message):
        read(tum)


def test_a_picture_of_depth_is_not_depth(tum):
    Image.new("L", (160, 120)).save(next(tum.glob("depth/*")))
    with pytest.raises(InvalidInput, match="8-bit"):
        read(tum)


def test_arkit_frames_come_out_in_opencv_axes_and_depth_pixels(tmp_path):
    recording = read(scan.write_arkit(tmp_path))
    scan.assert_is_the_scan(recording, scan.Y_UP_FROM_Z_UP)
    assert recording.up == (0, 1, 0)


def test_arkit_drops_depth_of_low_confidence_and_frames_without_depth(tmp_path):
    (scan.write_arkit(tmp_path) / "depth_00002.png").unlink()
    Image.fromarray(np.repeat(np.uint8([0, 2]), 60 * 160).reshape(120, 160)).save(tmp_path / "conf_00000.png")
    frames = read(tmp_path).frames
    assert len(frames) == 4
    assert not frames[0].depth[:60].any() and frames[0].depth[60:].all()


@pytest.mark.parametrize("text", ["", "[]", '{"cameraPoseARFrame": [1, 2]}'])
def test_a_damaged_arkit_frame_is_named(tmp_path, text):
    (scan.write_arkit(tmp_path) / "frame_00003.json").write_text(text)
    with pytest.raises(InvalidInput, match="frame_00003"):
        read(tmp_path)


def test_colmap_images_become_scaled_clouds_in_order_of_name(tmp_path):
    recording = read(scan.write_colmap(tmp_path), scale=2)
    expected = scan.Y_UP_FROM_Z_UP @ scan.POSES
    expected[:, :3, 3] *= 2
    np.testing.assert_allclose(recording.world_from_sensors, expected, atol=1e-9)
    np.testing.assert_allclose(recording.frames[1].points_m, 2 * scan.cloud(1), atol=1e-9)
    assert (recording.camera.fy, recording.camera.cx) == (scan.FOCAL, scan.CX)


def test_colmap_tracks_without_poses_are_refused(tmp_path):
    (scan.write_colmap(tmp_path) / "images.txt").unlink()
    with pytest.raises(InvalidInput, match="needs poses"):
        read(tmp_path)
