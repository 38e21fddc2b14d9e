"""The TUM RGB-D layout: depth images named by time, and a trajectory beside them."""

import re
from pathlib import Path

import numpy as np

from nextview_client.intrinsics import Intrinsics
from nextview_models.errors import InvalidInput
from nextview_server.recordings.depth_images import read_depth
from nextview_server.recordings.recording import Z_UP, ReadOptions, Recording, depth_frame
from nextview_server.recordings.trajectory import matched
from nextview_server.recordings.tum_tables import read_file_list, read_trajectory

_TRAJECTORIES = ("groundtruth.txt", "trajectory.txt", "CameraTrajectory.txt", "KeyFrameTrajectory.txt")
_UNITS_PER_METRE = 5000.0
# The benchmark's published calibrations of its three Kinects: fx, fy, cx, cy.
_FREIBURG = {
    "1": (517.3, 516.5, 318.6, 255.3),
    "2": (520.9, 521.0, 325.1, 249.7),
    "3": (535.4, 539.2, 320.1, 247.6),
}
# OpenCV's dialect of YAML, which YAML parsers refuse, as ORB-SLAM 2 and 3 use it.
_SETTING = re.compile(
    r"^[ \t]*(?:Camera1?\.|RGBD\.)?(fx|fy|cx|cy|(?<=Camera\.)scale|DepthMapFactor)[ \t]*:([^#\n]*)",
    re.I | re.M,
)


def is_tum(path: Path) -> bool:
    return (path / "depth.txt").is_file() or (path / "depth").is_dir()


def read_tum(folder: Path, options: ReadOptions) -> Recording:
    files = _depth_files(folder)
    times = np.array(sorted(files))
    source = options.trajectory or next((folder / n for n in _TRAJECTORIES if (folder / n).is_file()), None)
    if source is None:
        raise InvalidInput(f"{folder}: no poses: found none of {', '.join(_TRAJECTORIES)}. Give --trajectory")
    trajectory = read_trajectory(source)
    poses = options.scaled(options.opencv(trajectory.at(times, options.max_gap_s)))
    found, notes = matched(poses, times, trajectory.times_s)

    settings = _settings(folder) if options.intrinsics is None or options.depth_unit_m is None else {}
    pinhole = options.intrinsics or _pinhole(folder, settings)
    unit_m = options.depth_unit_m or 1 / settings.get("scale", _UNITS_PER_METRE)
    notes.append(f"depth is read as {1 / unit_m:g} units a metre (--depth-unit)")
    frames = []
    for row in options.choose(found):
        depth = read_depth(files[times[row]], str(files[times[row]]))
        frames.append(
            depth_frame(depth, unit_m, poses[row], Intrinsics(depth.shape[1], len(depth), *pinhole))
        )
    # Motion capture has +Z up. A SLAM's world is wherever its first camera pointed.
    up = Z_UP if source.name == _TRAJECTORIES[0] else None
    return Recording("TUM layout", frames, len(times), frames[-1].camera, up, notes)


def _depth_files(folder: Path) -> dict[float, Path]:
    if (folder / "depth.txt").is_file():
        files = read_file_list(folder / "depth.txt")
    else:
        files = {float(p.stem): p for p in folder.glob("depth/*.png") if re.fullmatch(r"\d+(\.\d+)?", p.stem)}
    if not files:
        raise InvalidInput(f"{folder}: no depth: expected rows in depth.txt, or depth/<timestamp>.png")
    return files


def _settings(folder: Path) -> dict[str, float]:
    settings: dict[str, float] = {}
    for path in sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")]):
        for key, text in _SETTING.findall(path.read_text(encoding="utf-8-sig", errors="replace")):
            try:
                value = float(text.strip().strip("\"'"))
            except ValueError:
                value = np.nan
            if not 0 < value < np.inf:
                raise InvalidInput(f"{path}: {key} must be a positive number, not {text.strip()!r}")
            if settings.setdefault(key.lower().replace("depthmapfactor", "scale"), value) != value:
                raise InvalidInput(f"{path}: a second value for {key}. Give --intrinsics and --depth-unit")
    return settings


def _pinhole(folder: Path, settings: dict[str, float]) -> tuple[float, float, float, float]:
    if settings.keys() >= {"fx", "fy", "cx", "cy"}:
        return settings["fx"], settings["fy"], settings["cx"], settings["cy"]
    if named := re.search(r"(?:freiburg|(?<![a-z])fr)([123])(?!\d)", folder.resolve().name.lower()):
        return _FREIBURG[named[1]]
    raise InvalidInput(
        f"{folder}: no intrinsics. Give --intrinsics FX FY CX CY, or a .yaml with Camera.fx, fy, cx and cy"
    )
