"""COLMAP's .txt files: fields between spaces, and comments after a #."""

from collections.abc import Iterator
from pathlib import Path

from nextview_server.keyframe_files.colmap_parts import ColmapCamera, ColmapImage, ColmapPoint


def cameras(path: Path) -> Iterator[tuple[int, ColmapCamera]]:
    for line in filter(None, _lines(path)):
        camera_id, model, width, height, *params = line.split()
        yield int(camera_id), ColmapCamera(model.upper(), int(width), int(height), tuple(map(float, params)))


def images(path: Path) -> Iterator[tuple[int, ColmapImage]]:
    for line in filter(None, _lines(path)):
        # Each image is followed by a line of keypoints, which may be empty, or stripped by an editor.
        if not _is_keypoints(line.split()):
            image_id, qw, qx, qy, qz, tx, ty, tz, camera_id, name = line.split(maxsplit=9)
            camera_from_world = [float(number) for number in (qw, qx, qy, qz, tx, ty, tz)]
            yield int(image_id), ColmapImage.of(name, int(camera_id), camera_from_world)


def points(path: Path) -> Iterator[ColmapPoint]:
    for line in filter(None, _lines(path)):
        fields = line.split()
        if len(fields) < 8 or len(fields) % 2:
            raise ValueError(f"expected 8 fields and then pairs in {line[:60]!r}")
        yield ColmapPoint(int(fields[0]), [float(x) for x in fields[1:4]], [int(i) for i in fields[8::2]])


def _is_keypoints(fields: list[str]) -> bool:
    """Triples that end with a point's id."""
    return len(fields) % 3 == 0 and fields[-1].removeprefix("-").isdecimal()


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        yield from (line for line in map(str.strip, file) if not line.startswith("#"))
