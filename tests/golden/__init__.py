"""Values computed by PyTorch3D; see make_pytorch3d.py."""

import json
from pathlib import Path

import numpy as np


def pytorch3d(section):
    values = json.loads(Path(__file__).with_name("pytorch3d.json").read_text())[section]
    return {name: np.array(value) for name, value in values.items()}
