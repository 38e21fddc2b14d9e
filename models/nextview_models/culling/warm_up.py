"""Compiling ahead of the first call."""

import numpy as np

from nextview_models.culling.features import Landmarks
from nextview_models.culling.live import LiveKeyframes
from nextview_models.culling.matrix import Matrix
from nextview_models.culling.one_shot import cull
from nextview_models.culling.options import CullOptions


def warm_up() -> None:
    """Loads the compiled loops, or on a new installation compiles them, which takes seconds."""
    for dtype in (np.float32, np.float64):
        cull(Matrix(np.ones((3, 3), dtype)), CullOptions(keep=2))
    keyframes = LiveKeyframes()
    keyframes.add(range(3), Landmarks.of([[0]] * 3))
    keyframes.cull(CullOptions(keep=2))
