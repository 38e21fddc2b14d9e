"""The device, and the way onto it."""

import numpy as np
import torch
from torch import Tensor

from nextview_models.errors import InvalidInput


def choose_device(name: str) -> torch.device:
    """`name` is "auto", "cpu", "cuda" or "cuda:N"."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    known = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    if ("cuda:0" if name == "cuda" else name) not in known:
        raise InvalidInput(f"device: {name!r} is not on this machine, which has {', '.join(known)}")
    return torch.device(name)


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Does not wait for the device. torch keeps pinned buffers in a pool, and reuses them."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
