"""ARKit frames as 3D Scanner App exports them: frame_N.json, depth_N.png and sometimes conf_N.png."""

import json
from pathlib import Path

import numpy as np

from nextview_client.conventions import from_opengl
from nextview_client.inputs import DepthFrame
from nextview_client.intrinsics import Intrinsics
from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.names import natural_order
from nextview_server.recordings.depth_images import read_depth, read_image
from nextview_server.recordings.recording import ReadOptions, Recording, depth_frame

_Y_UP = (0.0, 1.0, 0.0)


def is_arkit(path: Path) -> bool:
    return any(path.glob("frame_*.json"))


def read_arkit(folder: Path, options: ReadOptions) -> Recording:
    paths = sorted(folder.glob("frame_*.json"), key=lambda path: natural_order(path.name))
    with_depth = [_image(path, "depth").is_file() for path in paths]
    if not any(with_depth):
        raise InvalidInput(f"{folder}: poses but no depth_*.png. Export all data, from a device with LiDAR")
    frames = [_frame(paths[row], options) for row in options.choose(with_depth)]
    notes = [] if all(with_depth) else [f"{with_depth.count(False)} frames have no depth image"]
    return Recording("ARKit export", frames, len(paths), frames[-1].camera, _Y_UP, notes)


def _image(frame: Path, prefix: str) -> Path:
    return frame.with_name(frame.stem.replace("frame", prefix, 1) + ".png")


def _frame(path: Path, options: ReadOptions) -> DepthFrame:
    depth = read_depth(_image(path, "depth"), str(_image(path, "depth")))
    if (confidence := _image(path, "conf")).is_file():
        levels = read_image(confidence, str(confidence))
        if levels.shape != depth.shape:
            raise InvalidInput(f"{confidence}: shape {levels.shape} is not its depth image's {depth.shape}")
        depth = np.where(levels > 0, depth, 0)  # level 0 is mostly pixels that float between surfaces
    try:
        fields = json.loads(path.read_bytes())
        pose = from_opengl(_matrix(fields, "cameraPoseARFrame", 4))
        pinhole = options.intrinsics or _pinhole(fields, depth.shape[1])
        camera = Intrinsics(depth.shape[1], len(depth), *pinhole)
    except ValueError as error:
        raise InvalidInput(f"{path}: not the JSON of an ARKit frame: {error}") from None
    return depth_frame(depth, options.depth_unit_m or 0.001, options.scaled(pose), camera)


def _pinhole(fields: dict, depth_width: int) -> tuple[float, float, float, float]:
    """The file's intrinsics are the colour image's, whose width its projection gives: P00 = 2 fx / width."""
    (fx, _, cx), (_, fy, cy), _ = _matrix(fields, "intrinsics", 3)
    shrink = depth_width * _matrix(fields, "projectionMatrix", 4)[0, 0] / (2 * fx)
    return fx * shrink, fy * shrink, (cx + 0.5) * shrink - 0.5, (cy + 0.5) * shrink - 0.5


def _matrix(fields: dict, key: str, side: int) -> np.ndarray:
    try:
        matrix = np.array(fields[key], np.float64).reshape(side, side)
        if np.isfinite(matrix).all():
            return matrix
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError(f"expected {key!r} with {side * side} numbers, row by row")
