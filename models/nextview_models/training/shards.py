"""The dataset format: a folder of safetensors shards, each holding a few scenes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nextview_models.errors import InvalidInput
from nextview_models.mapping.camera import Camera
from nextview_models.simulation.blindness import Blindness
from nextview_models.simulation.scene import Scene
from nextview_models.simulation.setups import Setup

FORMAT_VERSION = 2
VALIDATION_EVERY = 25
_ARRAYS = ("target", "surroundings", "samples", "poses", "family", "distances")
_IF_LIT = "distances_if_lit"


def shard_path(folder: Path, index: int) -> Path:
    return folder / f"shard-{index:06d}.safetensors"


def encode_shard(scenes: Sequence[Scene], first: int) -> bytes:
    """`first` is the dataset-wide number of the first scene."""
    arrays = {
        f"{i}/{name}": getattr(scene, name).copy() for i, scene in enumerate(scenes) for name in _ARRAYS
    }
    for i, scene in enumerate(scenes):
        if scene.distances_if_lit is not None:
            arrays[f"{i}/{_IF_LIT}"] = scene.distances_if_lit.copy()
    header = {
        "format_version": FORMAT_VERSION,
        "first": first,
        "cameras": [asdict(scene.camera) for scene in scenes],
        "setups": [scene.setup.value for scene in scenes],
        "blindness": [asdict(scene.blindness) for scene in scenes],
    }
    return save(arrays, {"nextview": json.dumps(header)})


@dataclass(frozen=True)
class StoredScene:
    path: Path
    slot: int
    number: int
    camera: Camera
    setup: Setup
    blindness: Blindness

    def load(self) -> Scene:
        with safe_open(self.path, "numpy") as file:
            names = (*_ARRAYS, _IF_LIT) if self.blindness.dark_spots else _ARRAYS
            arrays = {name: file.get_tensor(f"{self.slot}/{name}") for name in names}
        return Scene(camera=self.camera, setup=self.setup, blindness=self.blindness, **arrays)


def read_shard(path: Path) -> list[StoredScene]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["nextview"])
    except (SafetensorError, KeyError, ValueError) as error:
        raise InvalidInput(
            f"{path} is damaged ({error}): delete it and run `nextview generate` again"
        ) from None
    if header["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise InvalidInput(
            f"{path} has format {header['format_version']}, and this release reads 1 to {FORMAT_VERSION}"
        )
    cameras = [Camera(**camera) for camera in header["cameras"]]
    # Format 1 has only open scenes, before sensors that read all that they see.
    setups = [Setup(name) for name in header.get("setups", ["open"] * len(cameras))]
    blindness = [Blindness(**fields) for fields in header.get("blindness", [{}] * len(cameras))]
    return [
        StoredScene(path, slot, header["first"] + slot, *facts)
        for slot, facts in enumerate(zip(cameras, setups, blindness, strict=True))
    ]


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
