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

    def distances_m(self, points: np.ndarray) -> np.ndarray:
        """(n,): how far each of (n, 3) world points lies outside the box."""
        beyond = np.abs((points - self.center) @ self.world_from_box) - self.extents / 2
        return np.linalg.norm(np.maximum(beyond, 0), axis=1)
