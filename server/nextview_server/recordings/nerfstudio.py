"""nerfstudio's transforms.json, where its frames name depth images."""

from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.names import natural_order
from nextview_server.recordings.files import listed_file, numbers, read_json, reading
from nextview_server.recordings.frame_files import FrameFiles, Pinhole, recording_of_files
from nextview_server.recordings.pose_convention import AXES
from nextview_server.recordings.recording import MILLIMETRE_M, ReadOptions, Recording
from nextview_server.recordings.tracking import tracked_poses

TRANSFORMS = "transforms.json"
_PINHOLE_MODELS = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL")
_DISTORTION = ("k1", "k2", "k3", "k4", "p1", "p2")


def read_nerfstudio(path: Path, options: ReadOptions) -> Recording:
    with reading(path):
        shared = read_json(path)
        if (model := shared.get("camera_model", "OPENCV")).upper() not in _PINHOLE_MODELS:
            raise InvalidInput(
                f"{path}: the camera is {model}, but depth must be that of a pinhole. Undistort it"
            )
        # A frame's own fields come before the shared ones.
        frames = [ChainMap(frame, shared) for frame in shared["frames"] if frame.get("depth_file_path")]
        if not frames:
            raise InvalidInput(f"{path}: no frame has a depth_file_path, and colour alone is not enough")
        frames.sort(key=lambda frame: natural_order(frame["depth_file_path"]))
        matrices, notes = tracked_poses(np.array([_matrix(frame) for frame in frames]))
        if without := len(shared["frames"]) - len(frames):
            notes.append(f"{without} frames have no depth image")
        if any(frames[-1].get(name) for name in _DISTORTION):
            notes.append("depth is read as rectified, although its camera has distortion")

    def files_of(row: int) -> FrameFiles:
        with reading(path):
            frame = frames[row]
            return FrameFiles(
                listed_file(path.parent, frame["depth_file_path"]),
                options.depth_unit_m or MILLIMETRE_M,
                Pinhole(*options.intrinsics) if options.intrinsics else _pinhole(frame),
                listed_file(path.parent, frame["mask_path"]) if frame.get("mask_path") else None,
            )

    # Up is left open: nerfstudio turns the world upright as it loads the file, not before it writes it.
    convention = options.convention(AXES["opengl"])
    return recording_of_files("nerfstudio", files_of, matrices, convention, options, None, notes)


def _matrix(frame: Mapping) -> np.ndarray:
    if len(frame["transform_matrix"]) == 3:
        return np.r_[numbers(frame, "transform_matrix", 3, 4), [[0, 0, 0, 1]]]
    return numbers(frame, "transform_matrix", 4, 4)


def _pinhole(frame: Mapping) -> Pinhole:
    """It describes the colour image, with pixel centres at half-integers."""
    fx, fy, cx, cy, width, height = (
        float(numbers(frame, key)) for key in ("fl_x", "fl_y", "cx", "cy", "w", "h")
    )
    return Pinhole(fx, fy, cx - 0.5, cy - 0.5, width, height)
