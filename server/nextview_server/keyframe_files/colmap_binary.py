"""COLMAP's .bin files: a count, then that many little-endian entries."""

import struct
from collections.abc import Iterator
from pathlib import Path

from nextview_server.keyframe_files.colmap_parts import ColmapCamera, ColmapImage, ColmapPoint

# By model id, with the number of parameters, which the file does not give.
_MODELS = (
    ("SIMPLE_PINHOLE", 3),
    ("PINHOLE", 4),
    ("SIMPLE_RADIAL", 4),
    ("RADIAL", 5),
    ("OPENCV", 8),
    ("OPENCV_FISHEYE", 8),
    ("FULL_OPENCV", 12),
    ("FOV", 5),
    ("SIMPLE_RADIAL_FISHEYE", 4),
    ("RADIAL_FISHEYE", 5),
    ("THIN_PRISM_FISHEYE", 12),
    ("RAD_TAN_THIN_PRISM_FISHEYE", 16),
    ("SIMPLE_DIVISION", 4),
    ("DIVISION", 5),
    ("SIMPLE_FISHEYE", 3),
    ("FISHEYE", 4),
    ("EUCM", 6),
    ("EQUIRECTANGULAR", 2),
)
_KEYPOINT_BYTES = 24


class _Cursor:
    def __init__(self, path: Path) -> None:
        self._content, self._offset = path.read_bytes(), 0

    def entries(self) -> Iterator[int]:
        yield from range(*self.read("<Q"))
        if self._offset != len(self._content):
            raise ValueError("its length does not match its count of entries")

    def read(self, layout: str) -> tuple:
        values = struct.unpack_from(layout, self._content, self._offset)
        self._offset += struct.calcsize(layout)
        return values

    def name(self) -> str:
        (name,) = self.read(f"{self._content.index(0, self._offset) - self._offset}sx")
        return name.decode(errors="replace")


def cameras(path: Path) -> Iterator[tuple[int, ColmapCamera]]:
    file = _Cursor(path)
    for _ in file.entries():
        camera_id, model_id, width, height = file.read("<IIQQ")
        if model_id >= len(_MODELS):
            raise ValueError(f"unknown camera model {model_id}")
        model, count = _MODELS[model_id]
        yield camera_id, ColmapCamera(model, width, height, file.read(f"<{count}d"))


def images(path: Path) -> Iterator[tuple[int, ColmapImage]]:
    file = _Cursor(path)
    for _ in file.entries():
        image_id, *camera_from_world, camera_id = file.read("<I7dI")
        name, (keypoints,) = file.name(), file.read("<Q")
        file.read(f"{keypoints * _KEYPOINT_BYTES}x")
        yield image_id, ColmapImage.of(name, camera_id, camera_from_world)


def points(path: Path) -> Iterator[ColmapPoint]:
    file = _Cursor(path)
    for _ in file.entries():
        point_id, x, y, z, length = file.read("<q3d11xQ")  # skips the colour and the error
        yield ColmapPoint(point_id, (x, y, z), file.read(f"<{2 * length}i")[::2])
