from pathlib import Path

import numpy as np
import pytest
from tests.server.recordings import scan

from nextview_models.errors import InvalidInput
from nextview_server.recordings.formats import read_recording
from nextview_server.recordings.recording import ReadOptions
from nextview_server.recordings.suggestion import suggest_target
from nextview_server.recordings.upright import estimate_up

RGBD = Path(__file__).parents[4] / "shared/data/rgbd"


def overlap(target, low, high):
    """Intersection over union with an axis-aligned box, by sampling it."""
    points = np.random.default_rng(0).uniform(low, high, (20_000, 3))
    inside = (np.abs((points - target.center) @ target.rotation) < target.extents / 2).all(1)
    volume = np.prod(np.subtract(high, low))
    return inside.mean() * volume / (np.prod(target.extents) + (1 - inside.mean()) * volume)


@pytest.mark.parametrize("scale", [0.05, 1, 5])
def test_the_box_fits_the_crate_at_any_scale(tmp_path, scale):
    recording = read_recording(scan.write_tum(tmp_path), ReadOptions(scale=scale, depth_unit_m=scale / 5000))
    assert (
        overlap(suggest_target(recording, np.array(recording.up)), scale * scan.LOW, scale * scan.HIGH) > 0.7
    )


def test_a_sparse_model_gives_its_up_and_its_target(tmp_path):
    recording = read_recording(scan.write_colmap(tmp_path), ReadOptions())
    up = estimate_up(recording.world_from_sensors)
    assert up[1] > np.cos(np.radians(2))
    assert overlap(suggest_target(recording, up), (0.7, 0, -2.2), (1.3, 0.5, -1.8)) > 0.6


@pytest.mark.parametrize("floor", [True, False])
def test_a_bare_floor_or_nothing_is_no_target(tmp_path, floor):
    recording = read_recording(scan.write_tum(tmp_path), ReadOptions())
    for frame, pose in zip(recording.frames, scan.POSES, strict=True):
        frame.depth[:] = floor * pose[2, 3] / np.maximum(-scan.RAYS @ pose[2, :3], 1e-3)
    with pytest.raises(InvalidInput, match="--box"):
        suggest_target(recording, np.array(recording.up))


@pytest.mark.skipif(not RGBD.is_dir(), reason="the public recordings are not in ../shared/data")
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("tum_fr3_cabinet", (-1.98, 0.16, 0), (-1.06, 0.76, 0.66)),
        ("arkit_chair", (-0.24, 0, 0.09), (0.5, 0.92, 0.89)),
    ],
)
def test_real_recordings_give_their_up_and_their_object(name, low, high):
    recording = read_recording(RGBD / name, ReadOptions(max_frames=20))
    assert overlap(suggest_target(recording, np.array(recording.up)), low, high) > 0.6
    assert estimate_up(recording.world_from_sensors) @ recording.up > np.cos(np.radians(8))


def test_up_is_not_guessed_from_cameras_that_barely_turn():
    with pytest.raises(InvalidInput, match="--up"):
        estimate_up(np.array([scan.pose_at(time) for time in (0, 0.2, 0.4)]))
