"""A user's own meshes as target shapes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import trimesh

from nextview_models.errors import InvalidInput
from nextview_models.simulation.shapes.solids import turned

SUFFIXES = (".glb", ".gltf", ".obj", ".off", ".ply", ".stl")


def load_shape(path: Path, y_up: bool = False) -> np.ndarray:
    """(T, 3, 3) triangles with +Z up. glTF is +Y up by its specification; other formats only with `y_up`."""
    try:
        mesh = trimesh.load(path, force="mesh", process=False, skip_materials=True)
        triangles = np.array(mesh.triangles)  # type: ignore[attr-defined]
    except Exception as error:  # each of trimesh's parsers fails in its own way
        raise InvalidInput(f"{path} is unreadable: {type(error).__name__}: {error}") from None
    if not len(triangles):
        raise InvalidInput(f"{path} has no triangles: a point cloud, or an empty or cut-off file")
    if not np.isfinite(triangles).all():
        raise InvalidInput(f"{path} has a vertex that is NaN or infinite")
    if not trimesh.triangles.area(triangles).sum() > 0:
        raise InvalidInput(f"{path} has no area: every triangle is degenerate")
    return (
        turned(triangles, "x", np.pi / 2) if y_up or path.suffix.lower() in (".glb", ".gltf") else triangles
    )


def readable_meshes(folder: Path, on_skip: Callable[[str], None]) -> list[Path]:
    """The meshes in and below `folder`. `on_skip` is told of each unreadable one, with the cause."""
    paths = []
    for path in sorted(p for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES):
        try:
            load_shape(path)
            paths.append(path)
        except InvalidInput as error:
            on_skip(str(error))
    if not paths:
        raise InvalidInput(f"{folder} holds no readable mesh ({', '.join(SUFFIXES)})")
    return paths
