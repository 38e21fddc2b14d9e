"""Which reader a path needs."""

from pathlib import Path

from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.colmap import find_colmap
from nextview_server.recordings.arkit import is_arkit, read_arkit
from nextview_server.recordings.colmap import read_colmap_recording
from nextview_server.recordings.recording import ReadOptions, Recording
from nextview_server.recordings.tum import is_tum, read_tum


def read_recording(path: Path, options: ReadOptions) -> Recording:
    if not path.exists():
        raise InvalidInput(f"{path}: no such file or folder")
    if is_tum(path):
        return read_tum(path, options)
    if options.trajectory:
        raise InvalidInput(f"--trajectory is for the TUM layout, but {path} has no depth.txt or depth/")
    if is_arkit(path):
        return read_arkit(path, options)
    if find_colmap(path):
        return read_colmap_recording(path, options)
    if path.suffix in (".bag", ".mcap", ".db3") or (path / "metadata.yaml").is_file():
        from nextview_server.recordings.ros.bag import read_bag  # rosbags is slow to import

        return read_bag(path, options)
    raise InvalidInput(
        f"{path}: not a recording. Expected a folder with depth.txt (TUM), frame_*.json (ARKit), "
        "points3D (COLMAP) or metadata.yaml (ROS 2), or a .bag, .mcap or .db3 file"
    )
