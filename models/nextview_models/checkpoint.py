"""A checkpoint: one safetensors file with a JSON header. Nothing in it is unpickled."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors
from safetensors.torch import load, save

from nextview_models.errors import InvalidInput
from nextview_models.network.config import Config
from nextview_models.network.migration import from_format_1
from nextview_models.network.model import Network
from nextview_models.storage import write_whole

FORMAT_VERSION = 2
PACKAGED = Path(__file__).with_name("default.safetensors")


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    sha256: str
    training: Mapping[str, Any]  # how it was made, for people to read


def save_checkpoint(path: Path, network: Network, training: Mapping[str, Any]) -> None:
    header = {"format_version": FORMAT_VERSION, "config": asdict(network.config), "training": training}
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    write_whole(path, save(tensors, {"nextview": json.dumps(header)}))


def load_checkpoint(path: Path) -> Checkpoint:
    try:
        content = path.read_bytes()
        tensors = load(content)
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["nextview"])
        version = header["format_version"]
    except OSError as error:
        raise InvalidInput(f"checkpoint {path} cannot be read: {error.strerror}") from None
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InvalidInput(f"checkpoint {path} is damaged, or is not one of nextview's: {error!r}") from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise InvalidInput(
            f"checkpoint {path} has format {version}, and this release reads formats 1 to {FORMAT_VERSION}"
        )
    try:
        network = Network(Config(**{"completed_walls": version > 1, **header["config"]}))
        network.load_state_dict(from_format_1(tensors, network) if version == 1 else tensors)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InvalidInput(f"checkpoint {path} does not match its own configuration: {error}") from None
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InvalidInput(f"checkpoint {path} is damaged: it holds weights that are NaN or infinite")
    return Checkpoint(network, hashlib.sha256(content).hexdigest(), header.get("training", {}))
