"""ARKit frames as 3D Scanner App exports them: frame_N.json, depth_N.png and sometimes conf_N.png."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_server.recordings.files import find_all, numbers, read_json, reading
from nextview_server.recordings.frame_files import FrameFiles, Pinhole, recording_of_files
from nextview_server.recordings.pose_convention import AXES, PoseConvention
from nextview_server.recordings.recording import MILLIMETRE_M, Y_UP, ReadOptions, Recording
from nextview_server.recordings.tracking import tracked_poses

FRAMES = "frame_*.json"


def read_arkit(folder: Path, options: ReadOptions) -> Recording:
    depths, confidences = (_by_number(folder, pattern) for pattern in ("depth_*.png", "conf_*.png"))
    described = _by_number(folder, FRAMES)
    frames = [(number, path) for number, path in described.items() if number in depths]
    if not frames:
        raise InvalidInput(f"{folder}: poses but no depth_*.png. Export all data, from a device with LiDAR")
    tracked, notes = tracked_poses(np.array([_matrix(path) for _, path in frames]))
    # Frames keep their place in the export, which --frames counts by.
    matrices = np.full((len(described), 4, 4), np.nan)
    matrices[[number in depths for number in described]] = tracked
    if len(frames) < len(described):
        notes.append(f"{len(described) - len(frames)} frames have no depth image")

    def files_of(row: int) -> FrameFiles:
        number, path = list(described.items())[row]
        pinhole = Pinhole(*options.intrinsics) if options.intrinsics else _pinhole(path)
        # Confidence 0 is mostly pixels that float between surfaces.
        return FrameFiles(
            depths[number], options.depth_unit_m or MILLIMETRE_M, pinhole, confidences.get(number)
        )

    convention = PoseConvention(AXES["opengl"], scale=options.scale or 1.0)
    recording = recording_of_files("ARKit export", files_of, matrices, convention, options, Y_UP, notes)
    return replace(recording, convention=None)


def _by_number(folder: Path, pattern: str) -> dict[str, Path]:
    return {path.stem.partition("_")[2]: path for path in find_all(folder, pattern)}


def _matrix(path: Path) -> np.ndarray:
    with reading(path):
        return numbers(read_json(path), "cameraPoseARFrame", 4, 4)


def _pinhole(path: Path) -> Pinhole:
    """The file's intrinsics are the colour image's, whose width its projection gives: P00 = 2 fx / width."""
    with reading(path):
        fields = read_json(path)
        k = numbers(fields, "intrinsics", 3, 3)
        return Pinhole.of_matrix(k, 2 * k[0, 0] / numbers(fields, "projectionMatrix", 4, 4)[0, 0])
