"""The dataset format: a folder of safetensors shards, each holding a few scenes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nextview_models.errors import InvalidInput
from nextview_models.mapping.camera import Camera
from nextview_models.simulation.scene import Scene

FORMAT_VERSION = 1
VALIDATION_EVERY = 25
_ARRAYS = ("target", "surroundings", "samples", "poses", "family", "distances")


def shard_path(folder: Path, index: int) -> Path:
    return folder / f"shard-{index:06d}.safetensors"


def encode_shard(scenes: Sequence[Scene], first: int) -> bytes:
    """`first` is the dataset-wide number of the first scene."""
    arrays = {
        f"{i}/{name}": getattr(scene, name).copy() for i, scene in enumerate(scenes) for name in _ARRAYS
    }
    header = {"format_version": FORMAT_VERSION, "first": first, "cameras": [asdict(s.camera) for s in scenes]}
    return save(arrays, {"nextview": json.dumps(header)})


@dataclass(frozen=True)
class StoredScene:
    path: Path
    slot: int
    number: int
    camera: Camera

    def load(self) -> Scene:
        with safe_open(self.path, "numpy") as file:
            return Scene(
                camera=self.camera, **{name: file.get_tensor(f"{self.slot}/{name}") for name in _ARRAYS}
            )


def read_shard(path: Path) -> list[StoredScene]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["nextview"])
    except (SafetensorError, KeyError, ValueError) as error:
        raise InvalidInput(
            f"{path} is damaged ({error}): delete it and run `nextview generate` again"
        ) from None
    if header["format_version"] != FORMAT_VERSION:
        raise InvalidInput(
            f"{path} has format {header['format_version']}, and this release reads {FORMAT_VERSION}"
        )
    return [StoredScene(path, i, header["first"] + i, Camera(**c)) for i, c in enumerate(header["cameras"])]


def split(folders: Sequence[Path]) -> tuple[list[StoredScene], list[StoredScene]]:
    """Training and validation scenes. A scene stays on its side as the dataset grows."""
    scenes = []
    for folder in folders:
        paths = sorted(folder.glob("shard-*.safetensors"))
        if not paths:
            raise InvalidInput(f"{folder} holds no dataset: make one with `nextview generate {folder}`")
        scenes += [scene for path in paths for scene in read_shard(path)]
    training = [s for s in scenes if s.number % VALIDATION_EVERY]
    if not training:
        raise InvalidInput("training needs at least 2 scenes, as the first is kept for validation")
    return training, [s for s in scenes if not s.number % VALIDATION_EVERY]
