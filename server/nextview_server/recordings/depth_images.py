"""Depth from image files."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from nextview_models.errors import InvalidInput


def read_image(source: Path | BinaryIO, name: str) -> np.ndarray:
    """From an image, or from a NumPy file."""
    try:
        if name.lower().endswith(".npy"):
            return np.squeeze(np.load(source))
        with Image.open(source) as image:
            return np.asarray(image)
    except (OSError, EOFError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InvalidInput(f"{name}: cannot read the image: {error}") from None


def read_depth(source: Path | BinaryIO, name: str) -> np.ndarray:
    """(height, width), in the file's own unit."""
    depth = read_image(source, name)
    if depth.ndim != 2 or depth.itemsize < 2 or depth.dtype.kind not in "iuf":
        raise InvalidInput(
            f"{name}: depth has one channel of 16 bits or more, "
            f"but this is {8 * depth.itemsize}-bit with shape {depth.shape}"
        )
    return depth
