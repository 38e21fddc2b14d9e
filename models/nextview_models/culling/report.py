"""What a cull did."""

import enum
from dataclasses import dataclass, field

import numpy as np


class Stop(enum.IntEnum):
    """Why no further view went. Of the first four, the first that applies is given."""

    KEEP = 1  # `keep` views are left
    MIN_KEYFRAMES = 2
    MAX_PER_CALL = 3
    NO_CANDIDATES = 4  # every alive view is protected or outside the window
    BUDGET = 5  # any further cull would break the bound
    MIN_SHARED = 6  # a view is within the bound, but the covisibility graph would split without it


@dataclass(frozen=True, eq=False)
class CullReport:
    """The first four arrays have one entry a cull, in cull order. Ids are int64, and the rest float64."""

    culled: np.ndarray
    unique_information: np.ndarray  # the view's variance given the others, when it went
    score: np.ndarray  # the objective's winning score
    worst_after: np.ndarray  # the most unexplained of all culled views, right after
    kept: np.ndarray  # in input order
    worst_unexplained: float  # over all culled views, earlier ones included, that are held; 0 with none
    stop: Stop
    repairs: tuple[str, ...]  # what was done to the kernel, in words
    # The views that a live set let go of to make room: culled ones are forgotten, and kept ones archived.
    dropped: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
