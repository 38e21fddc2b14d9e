"""The oriented box that names a target."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Box:
    """All float64, in the world's frame."""

    center: np.ndarray  # (3,) metres
    extents: np.ndarray  # (3,) full side lengths, metres
    world_from_box: np.ndarray  # (3, 3) rotation
    label: int = 0  # if positive, only the readings of this object are the target

    @property
    def diagonal_m(self) -> float:
        return float(np.sqrt(self.extents @ self.extents))
