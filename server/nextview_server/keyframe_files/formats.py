"""Any file of keyframes, as views to cull."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextview_models.culling import Descriptors, Features, Landmarks, Matrix
from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.colmap import find_colmap, read_colmap
from nextview_server.keyframe_files.names import read_lines
from nextview_server.keyframe_files.tracks import read_tracks


@dataclass(frozen=True, eq=False)
class KeyframeFile:
    kind: str  # in words
    names: list[str]  # the file's own id for each view
    views: Matrix | Features

    def rows_listed_in(self, path: Path) -> list[int]:
        """The views that a text file names, one a line."""
        rows = {name: row for row, name in enumerate(self.names)}
        try:
            return [rows[name] for line in read_lines(path) if (name := line.strip()) and name[0] != "#"]
        except KeyError as error:
            raise InvalidInput(f"{path}: unknown id {error}") from None


def read_keyframes(path: Path, metric: str | None = None, descriptors: bool = False) -> KeyframeFile:
    """`metric` and `descriptors` say what a .npy file holds. Without them, a square one is similarities."""
    if not path.exists():
        raise InvalidInput(f"{path}: no such file or folder")
    if path.suffix.lower() == ".npy":
        return _read_array(path, metric, descriptors)
    if metric or descriptors:
        raise InvalidInput("--metric and --descriptors are for .npy files")
    if path.is_dir() or (path.suffix in (".bin", ".txt") and find_colmap(path)):
        model = read_colmap(path)
        if not len(model.points.track_image):
            raise InvalidInput(f"{path}: this COLMAP model has no tracks to compare its images by")
        seen = model.seen_by_image()
        names = [model.images[image].name if model.images else str(image) for image in seen]
        return KeyframeFile("COLMAP tracks", names, Landmarks.of(list(seen.values())))
    tracks = read_tracks(path)
    return KeyframeFile("tracks", list(tracks), Landmarks.of(list(tracks.values())))


def _read_array(path: Path, metric: str | None, descriptors: bool) -> KeyframeFile:
    if metric and descriptors:
        raise InvalidInput("--metric names a matrix's distance, so it cannot go with --descriptors")
    try:
        # Mapped, so that one past the limit is refused unread. Nothing is unpickled.
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError) as error:
        raise InvalidInput(f"{path}: not a whole .npy file of numbers: {error}") from None
    views: Matrix | Features
    if descriptors or (metric is None and array.ndim == 2 and len(array) != array.shape[1]):
        kind, views = "descriptors", Descriptors.of(array)
    else:
        views = Matrix(array, metric or "similarity")
        kind = "similarities" if metric in (None, "similarity") else f"{metric} distances"
    return KeyframeFile(kind, [str(row) for row in range(len(views))], views)
