"""Which reader a path needs."""

import math
from pathlib import Path

from nextview_client.scene_file import is_scene_file
from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.colmap import find_colmap
from nextview_server.recordings import arkit, bop, nerfstudio
from nextview_server.recordings.colmap import read_colmap_recording
from nextview_server.recordings.files import find
from nextview_server.recordings.folders.layouts import LAYOUTS, OTHER_FOLDER, find_layout
from nextview_server.recordings.folders.reader import read_depth_folder
from nextview_server.recordings.recording import ReadOptions, Recording
from nextview_server.recordings.saved_scene import read_saved_scene

_BAGS = (".bag", ".mcap", ".db3")
_LOOKED_FOR = {
    **{layout.name: layout.recognised_by for layout in LAYOUTS},
    "ARKit export": arkit.FRAMES,
    "BOP scene": bop.CAMERAS,
    "COLMAP model": "points3D",
    "nerfstudio": nerfstudio.TRANSFORMS,
    "ROS bag": f"metadata.yaml, or a file that ends in {', '.join(_BAGS)}",
    "saved scene": "a file from scene.save",
    OTHER_FOLDER.name: OTHER_FOLDER.recognised_by,
}


def read_recording(path: Path, options: ReadOptions) -> Recording:
    if not path.exists():
        raise InvalidInput(f"{path}: no such file or folder")
    recording = _read(path, options)
    frames = recording.frames  # read now, so that a damaged file is named before any work
    limited = options.min_depth_m > 0 or options.max_depth_m < math.inf
    if limited and not any(len(points) for points in recording.sensor_points(len(frames))):
        raise InvalidInput(
            f"{path}: no reading lies between --min-depth and --max-depth, which are in metres"
        )
    return recording


def _read(path: Path, options: ReadOptions) -> Recording:
    if is_scene_file(path):
        return read_saved_scene(path, options)
    layout = find_layout(path, options.trajectory)
    if layout and (layout is not OTHER_FOLDER or options.trajectory):
        return read_depth_folder(path, layout, options)
    if options.trajectory:
        raise InvalidInput(
            f"--trajectory is for a folder of depth images, but {path} has no depth.txt or depth/"
        )
    if find(path, arkit.FRAMES):
        return arkit.read_arkit(path, options)
    if cameras := find(path, bop.CAMERAS):
        return bop.read_bop(cameras, options)
    if path.suffix.lower() == ".json" and path.is_file():
        return nerfstudio.read_nerfstudio(path, options)
    if find_colmap(path):
        return read_colmap_recording(path, options)
    if transforms := find(path, nerfstudio.TRANSFORMS):
        return nerfstudio.read_nerfstudio(transforms, options)
    if layout:
        return read_depth_folder(path, layout, options)
    if path.suffix.lower() in _BAGS or (path / "metadata.yaml").is_file():
        from nextview_server.recordings.ros.bag import read_bag  # rosbags is slow to import

        return read_bag(path, options)
    lines = "".join(f"\n  {name}: {files}" for name, files in _LOOKED_FOR.items())
    raise InvalidInput(f"{path}: not a recording in a known layout. Looked for:{lines}")
