"""A COLMAP sparse model, binary or text. Only its points file must be there.

pycolmap refuses a model that lacks its images file, although the tracks alone are enough for a cull.
"""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from nextview_client.errors import InvalidRequest
from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files import colmap_binary, colmap_text
from nextview_server.keyframe_files.colmap_parts import ColmapCamera, ColmapImage, ColmapPoints
from nextview_server.keyframe_files.names import natural_order

__all__ = ["ColmapCamera", "ColmapImage", "ColmapModel", "ColmapPoints", "find_colmap", "read_colmap"]

_FOLDERS = (".", "0", "sparse", "sparse/0")

Part = TypeVar("Part")


@dataclass(frozen=True, eq=False)
class ColmapModel:
    cameras: dict[int, ColmapCamera]  # by camera id; empty without a cameras file
    images: dict[int, ColmapImage]  # by image id; empty without an images file
    points: ColmapPoints

    def seen_by_image(self) -> dict[int, np.ndarray]:
        """Each image id's distinct rows of `points`, in order of name, or without names of id."""
        seen = np.unique(self.points.track_image << 32 | self.points.track_point)
        image_ids, starts = np.unique(seen >> 32, return_index=True)
        rows = dict(zip(image_ids.tolist(), np.split(seen & 0xFFFFFFFF, starts)[1:], strict=True))
        if not self.images:
            return rows
        order = sorted(self.images, key=lambda image_id: natural_order(self.images[image_id].name))
        return {image_id: rows.get(image_id, seen[:0]) for image_id in order}


def find_colmap(path: Path) -> Path | None:
    """The folder of the model that `path` names: that folder, one of its files, or the project above it."""
    if path.is_file():
        return path.parent if path.stem in ("cameras", "images", "points3D") else None
    return next((path / folder for folder in _FOLDERS if _file(path / folder, "points3D")), None)


def read_colmap(path: Path) -> ColmapModel:
    folder = find_colmap(path)
    if folder is None or not _file(folder, "points3D"):
        raise InvalidInput(f"{path}: no COLMAP model here: found no points3D.bin or points3D.txt")
    model = ColmapModel(
        cameras=dict(_read(folder, "cameras", colmap_binary.cameras, colmap_text.cameras)),
        images=dict(_read(folder, "images", colmap_binary.images, colmap_text.images)),
        points=ColmapPoints.of(_read(folder, "points3D", colmap_binary.points, colmap_text.points)),
    )
    if model.images and (unknown := np.setdiff1d(model.points.track_image, list(model.images))).size:
        raise InvalidInput(f"{folder}: a track names image {unknown[0]}, which the images file lacks")
    return model


def _file(folder: Path, stem: str) -> Path | None:
    return next((path for path in (folder / f"{stem}.bin", folder / f"{stem}.txt") if path.is_file()), None)


def _read(folder: Path, stem: str, *parsers: Callable[[Path], Iterable[Part]]) -> list[Part]:
    """With the binary parser, or the text one."""
    path = _file(folder, stem)
    try:
        return list(parsers[path.suffix == ".txt"](path)) if path else []
    except (ValueError, OverflowError, struct.error, InvalidRequest) as error:
        raise InvalidInput(f"{path}: damaged, or not a COLMAP {stem} file: {error}") from None
