"""Depth from image files."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from nextview_models.errors import InvalidInput


def read_image(source: Path | BinaryIO, name: str) -> np.ndarray:
    try:
        with Image.open(source) as image:
            return np.asarray(image)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InvalidInput(f"{name}: cannot read the image: {error}") from None


def read_depth(source: Path | BinaryIO, name: str) -> np.ndarray:
    """(height, width), in the file's own unit."""
    depth = read_image(source, name)
    if depth.ndim != 2 or depth.itemsize < 2:
        raise InvalidInput(f"{name}: depth has one channel of 16 bits or more, but this is an 8-bit picture")
    return depth
