"""The files in which recordings describe their camera."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.names import read_lines
from nextview_server.recordings.files import find, find_all, numbers, read_json, reading
from nextview_server.recordings.folders.pose_tables import as_matrices
from nextview_server.recordings.folders.tables import read_matrix
from nextview_server.recordings.frame_files import Pinhole
from nextview_server.recordings.recording import ReadOptions

# The TUM benchmark's published calibrations of its three Kinects.
_FREIBURG = {
    "1": Pinhole(517.3, 516.5, 318.6, 255.3),
    "2": Pinhole(520.9, 521.0, 325.1, 249.7),
    "3": Pinhole(535.4, 539.2, 320.1, 247.6),
}
_STRAY_COLOUR_WIDTH = 1920
# Patterns read the YAML files, as they are in OpenCV's dialect, which YAML parsers refuse.
_SETTING = re.compile(
    r"^[ \t]*(?:Camera1?\.|RGBD\.)?(fx|fy|cx|cy|(?<=Camera\.)scale|DepthMapFactor)[ \t]*:([^#\n]*)",
    re.I | re.M,
)


@dataclass(frozen=True, eq=False)
class Calibration:
    """None for what the files do not say."""

    pinhole: Pinhole | None = None
    depth_unit_m: float | None = None
    body_from_camera: np.ndarray | None = None  # (4, 4)


def read_calibration(folder: Path, options: ReadOptions) -> Calibration:
    """From the flags, then from the first known file that says. Any layout may borrow another's files."""
    pinhole = Pinhole(*options.intrinsics) if options.intrinsics else None
    unit_m = options.depth_unit_m
    for source in (_orb_slam, _freiburg, _matrix_file, _stray, _json_file, _kitti):
        # A file is not opened for what is known, so that a flag gets around a damaged one.
        if pinhole is None or (unit_m is None and source in (_orb_slam, _json_file)):
            found = source(folder)
            pinhole, unit_m = pinhole or found.pinhole, unit_m or found.depth_unit_m
    return Calibration(pinhole, unit_m)


def read_camera_yaml(path: Path) -> Calibration:
    """RTAB-Map's calibration, which is ROS's with the camera's mount, or EuRoC's sensor.yaml."""
    text = "\n".join(line.partition("#")[0] for line in read_lines(path))

    def field(name: str) -> np.ndarray | None:
        """A number, a list, or the `data` of a matrix."""
        pattern = rf"^{name}\s*:(?:[^\[\n]*\s*rows[^\[]*|[^\[\n]*\s*cols[^\[]*|\s*)(\[[^\]]*\]|\d+)"
        found = re.search(pattern, text, re.I | re.M)
        return np.array(found[1].strip("[]").split(","), np.float64) if found else None

    with reading(path):
        sides = [field(name) for name in ("resolution", "image_width", "image_height")]
        width, height = [float(n) for side in sides if side is not None for n in side] or (None, None)
        pinhole = None
        if (four := field("intrinsics")) is not None:
            fx, fy, cx, cy = four
            pinhole = Pinhole(fx, fy, cx, cy, width, height)
        for name in ("camera_matrix", "projection_matrix"):  # the latter is the rectified image's, and wins
            if (matrix := field(name)) is not None and matrix[0]:
                pinhole = Pinhole.of_matrix(matrix.reshape(3, -1), width, height)
        mounts = [mount for name in ("local_transform", "T_BS") if (mount := field(name)) is not None]
        return Calibration(pinhole, None, as_matrices(mounts[0][None])[0] if mounts else None)


def _orb_slam(folder: Path) -> Calibration:
    settings: dict[str, float] = {}
    for path in find_all(folder, "*.yaml") + find_all(folder, "*.yml"):
        for key, text in _SETTING.findall(path.read_text(encoding="utf-8-sig", errors="replace")):
            try:
                value = float(text.strip().strip("\"'"))
            except ValueError:
                value = np.nan
            if not 0 < value < np.inf:
                raise InvalidInput(f"{path}: {key} must be a positive number, not {text.strip()!r}")
            if settings.setdefault(key.lower().replace("depthmapfactor", "scale"), value) != value:
                raise InvalidInput(f"{path}: a second value for {key}. Give --intrinsics and --depth-unit")
    four = [settings[key] for key in ("fx", "fy", "cx", "cy") if key in settings]
    return Calibration(
        Pinhole(*four) if len(four) == 4 else None, 1 / settings["scale"] if "scale" in settings else None
    )


def _freiburg(folder: Path) -> Calibration:
    named = re.search(r"(?:freiburg|(?<![a-z])fr)([123])(?!\d)", folder.resolve().name.lower())
    return Calibration(_FREIBURG[named[1]] if named else None)


def _matrix_file(folder: Path) -> Calibration:
    """ScanNet's, and that of 7-Scenes as 3DMatch repacks it."""
    names = (
        "intrinsic*/intrinsic*_depth.txt",
        "intrinsic*_depth.txt",
        "intrinsics.txt",
        "camera-intrinsics.txt",
    )
    path = find(folder, *names, "../camera-intrinsics.txt")
    return Calibration(Pinhole.of_matrix(_camera_matrix(path)) if path else None)


def _stray(folder: Path) -> Calibration:
    """Stray Scanner's matrix is the colour image's, whose size only the video records."""
    if not (path := find(folder, "camera_matrix.csv")):
        return Calibration()
    k = _camera_matrix(path)
    if abs(2 * k[0, 2] / _STRAY_COLOUR_WIDTH - 1) > 0.1:
        raise InvalidInput(
            f"{path}: cx is {k[0, 2]:g}, so the video is not the usual {_STRAY_COLOUR_WIDTH} pixels wide. "
            "Give --intrinsics FX FY CX CY in the depth images' pixels"
        )
    return Calibration(Pinhole.of_matrix(k, _STRAY_COLOUR_WIDTH))


def _camera_matrix(path: Path) -> np.ndarray:
    k = read_matrix(path, 3)[:3]
    if not np.array_equal(k[[1, 2, 2, 2], [0, 0, 1, 2]], [0, 0, 0, 1]):
        raise InvalidInput(f"{path}: expected the rows 'fx 0 cx', '0 fy cy' and '0 0 1', not {k.tolist()}")
    return k


def _json_file(folder: Path) -> Calibration:
    """Replica's cam_params.json, or Open3D's, whose matrix is by column. Both may give units a metre."""
    names = ("cam_params.json", "*intrinsic*.json", "camera*.json")
    for path in [path for above in ("", "../") for name in names for path in find_all(folder, above + name)]:
        with reading(path):
            fields = read_json(path)
            if "intrinsic_matrix" in fields:
                k = numbers(fields, "intrinsic_matrix", 3, 3).T
                pinhole = Pinhole.of_matrix(k, float(fields["width"]), float(fields["height"]))
                return Calibration(pinhole, _unit_m(fields, "depth_scale"))
            if path.name.lower() == names[0]:
                camera = fields["camera"]
                pinhole = Pinhole(*(float(camera[key]) for key in ("fx", "fy", "cx", "cy", "w", "h")))
                return Calibration(pinhole, _unit_m(camera, "scale"))
    return Calibration()


def _unit_m(fields: dict, key: str) -> float | None:
    return 1 / float(fields[key]) if fields.get(key) else None


def _kitti(folder: Path) -> Calibration:
    """KITTI's poses are those of camera 0, whose projection is P0."""
    if path := find(folder, "calib.txt"):
        for line in read_lines(path):
            if line.upper().startswith("P0:"):
                with reading(path):
                    return Calibration(
                        Pinhole.of_matrix(np.array(line[3:].split(), np.float64).reshape(3, 4))
                    )
    return Calibration()
