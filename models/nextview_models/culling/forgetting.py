"""How a live set makes room, and what it still promises of the keyframes that it no longer holds.

A view's variance can only rise when a view that explains it goes. So before its history is *forgotten*, a set
*pins* alive views that explain all of it within the budget, and later culls spare those. When the alive views
are themselves too many, the oldest are *archived*: they stay kept for good, and only their ids are held.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from nextview_models.culling.features import Features, Landmarks
from nextview_models.culling.ids import as_ids
from nextview_models.culling.limits import MAX_FEATURE_VALUES, MAX_VIEWS
from nextview_models.errors import InvalidInput

NO_PROMISE = 1.0  # wholly unexplained

# As shares of the limits. Archiving takes a new sweep, so it frees enough to be rare.
MOST_ALIVE, MOST_ALIVE_FOR_TOTAL_LOSS, _ALIVE_AFTER_ARCHIVING = 0.5, 0.35, 0.3


@dataclass(frozen=True, eq=False)
class Forgotten:
    """What a live set retains of the keyframes that it has let go of, besides the archived ids."""

    culled: int = 0
    archived: int = 0
    worst_unexplained: float = 0.0  # an upper bound for the forgotten culled views
    pinned: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    lowest_id: int = 0  # of the forgotten culled views; a list of them would grow for ever
    highest_id: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.worst_unexplained <= NO_PROMISE or len(self.pinned) > MAX_VIEWS:
            raise InvalidInput("forgotten: not what a cull of a keyframe set has reported")

    def could_be(self, ids: np.ndarray) -> np.ndarray:
        """A mask of those `ids` that may name a forgotten culled view."""
        return (self.lowest_id <= ids) & (ids <= self.highest_id) & (self.culled > 0)

    def given(self, kept: np.ndarray, archived: int) -> "Forgotten":
        """The promise lapses once a view that it rests on has been culled or removed."""
        pinned = self.pinned[np.isin(self.pinned, kept)]
        if len(pinned) == len(self.pinned) and archived == self.archived:
            return self
        worst = NO_PROMISE if self.culled else 0.0
        return replace(self, archived=archived, worst_unexplained=worst, pinned=pinned)

    def with_culled(self, ids: np.ndarray, explainers: ArrayLike, worst: float) -> "Forgotten":
        """The `explainers` alone leave each of `ids` at most `worst` unexplained."""
        span = np.r_[ids, self.lowest_id, self.highest_id] if self.culled else ids
        return replace(
            self,
            culled=self.culled + len(ids),
            worst_unexplained=min(max(self.worst_unexplained, worst), NO_PROMISE),
            pinned=np.union1d(self.pinned, as_ids("pinned", explainers)),
            lowest_id=int(span.min()),
            highest_id=int(span.max()),
        )

    def with_archived(self, ids: np.ndarray, neighbours: np.ndarray) -> "Forgotten":
        """While their covisible `neighbours` stay, no cull can cut the archived views off."""
        pinned = np.setdiff1d(np.union1d(self.pinned, neighbours), ids)
        return replace(self, archived=self.archived + len(ids), pinned=pinned)


def load(sizes: np.ndarray) -> float:
    """The share of the limits that views with so many numbers each take up."""
    return max(len(sizes) / MAX_VIEWS, sizes.sum() / MAX_FEATURE_VALUES)


def oldest_to_archive(sizes: np.ndarray) -> int:
    """How many of the alive views, whose `sizes` are oldest first. The newest always stays."""
    fitting = np.searchsorted(sizes[::-1].cumsum(), _ALIVE_AFTER_ARCHIVING * MAX_FEATURE_VALUES, "right")
    return len(sizes) - max(min(int(fitting), int(_ALIVE_AFTER_ARCHIVING * MAX_VIEWS)), 1)


def covisible(views: Features, others: Features, min_shared: int) -> np.ndarray:
    """A mask of the `views` that are linked to any of the `others`."""
    if not (min_shared and isinstance(views, Landmarks) and isinstance(others, Landmarks)):
        return np.zeros(len(views), bool)
    shared = views.cosines(others) * np.sqrt(np.outer(views.sizes(), others.sizes()))
    return (shared.round() >= min_shared).any(1)
