"""What a cull is asked to do."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nextview_models.culling.features import Landmarks
from nextview_models.culling.ids import named
from nextview_models.culling.limits import MAX_TOTAL_LOSS_VIEWS
from nextview_models.errors import InvalidInput

KERNEL_OBJECTIVES = ("unique", "minimax", "total-loss")  # these take any kind of views
OBJECTIVES = (*KERNEL_OBJECTIVES, "landmarks")


@dataclass(frozen=True, eq=False)
class CullOptions:
    """Checked when built, except for the ids, which are checked against the views."""

    tau: float = 0.3  # the most that a culled view may be left unexplained
    objective: str = "unique"
    keep: int | None = None  # count-driven: overrides tau and min_keyframes
    min_keyframes: int = 10
    protect_first: bool = True  # the oldest alive view
    protect_last: int = 1  # this many of the newest alive views
    max_per_call: int | None = None
    protected: ArrayLike = ()  # ids that explain others, and never go
    window: ArrayLike | None = None  # the only ids that may go; None is all, and an empty list is none
    min_shared: int = 15  # landmarks that link two views in the graph, as in ORB-SLAM; 0 lets it split

    def __post_init__(self) -> None:
        if not self.tau >= 0:
            raise InvalidInput(f"tau: must be a number that is not negative, got {self.tau}")
        if self.objective not in OBJECTIVES:
            raise InvalidInput(f"objective: unknown {self.objective!r}; choose from {', '.join(OBJECTIVES)}")
        for field in ("keep", "min_keyframes", "protect_last", "max_per_call", "min_shared"):
            count, least = getattr(self, field), int(field == "keep")
            if count is not None and count < least:
                raise InvalidInput(f"{field}: must be at least {least}, got {count}")

    @property
    def budget(self) -> float:
        return float(self.tau) if self.keep is None else math.inf

    @property
    def fewest(self) -> int:
        return self.min_keyframes if self.keep is None else self.keep

    def check_views(self, views: object) -> None:
        if self.objective == "landmarks" and not isinstance(views, Landmarks):
            raise InvalidInput(
                "objective: 'landmarks' needs views that are given as landmark ids; use unique or minimax"
            )

    def candidates(self, ids: np.ndarray, alive: np.ndarray) -> np.ndarray:
        """(n,) bool: the views that may be proposed."""
        rows = np.flatnonzero(alive)
        if self.objective == "total-loss" and len(rows) > MAX_TOTAL_LOSS_VIEWS:
            raise InvalidInput(
                f"objective: {len(rows):,} alive views are more than total-loss's limit of "
                f"{MAX_TOTAL_LOSS_VIEWS:,}; unique and minimax take more"
            )
        free = alive & ~named("protected", self.protected, ids)
        if self.window is not None:
            free &= named("window", self.window, ids)
        free[rows[: int(self.protect_first)]] = False
        free[rows[::-1][: self.protect_last]] = False
        return free
