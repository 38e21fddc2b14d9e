"""Where a target's open surface lies, and which rows should cover it. Routes and proposals build on this."""

from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.lattice import Lattice
from nextview_models.mapping.supports import Support


@dataclass(frozen=True, eq=False)
class Forecast:
    lattice: Lattice
    floor: Support | None  # what the target was seen to stand on, in the lattice's frame
    anchors: np.ndarray  # (K, 3) in that frame, each an equal share of the open surface
    chance: np.ndarray  # (N, K) that the row covers the anchor; 0 in masked rows
