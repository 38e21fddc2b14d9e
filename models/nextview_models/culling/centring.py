"""Centred kernels: take out most of what all views have in common.

Each unit feature vector x becomes x - c, rescaled to unit length, with c = (1 - 1/sqrt(n)) mean(x).
Subtracting the whole mean would make K singular, so that every view looked redundant.
"""

from dataclasses import dataclass

import numpy as np

from nextview_models.culling.cancellation import IsCancelled, never
from nextview_models.culling.features import Features


@dataclass(frozen=True, eq=False)
class Centring:
    along: np.ndarray  # (n,) x . c
    squared: float  # c . c

    @classmethod
    def of_kernel(cls, upper: np.ndarray) -> "Centring":
        share, row_means = _share(len(upper)), (upper.sum(0) + upper.sum(1) - 1) / len(upper)
        return cls(share * row_means, share**2 * row_means.mean())

    @classmethod
    def of_features(cls, views: Features, centre: np.ndarray) -> "Centring":
        return cls(views.dot(centre), centre["weight"] @ centre["weight"])

    def __getitem__(self, rows: np.ndarray | slice) -> "Centring":
        return Centring(self.along[rows], self.squared)

    def apply(self, kernel: np.ndarray, columns: "Centring") -> None:
        """In place, on the similarities of these views (rows) to those of `columns`."""
        kernel -= (self.along - self.squared)[:, None]
        kernel -= columns.along
        kernel /= self._lengths()[:, None]
        kernel /= columns._lengths()

    def undone(self, kernel: np.ndarray) -> np.ndarray:
        """The cosines that the centred similarities among these views came from."""
        lengths = self._lengths()
        return kernel * np.outer(lengths, lengths) + np.add.outer(self.along - self.squared, self.along)

    def _lengths(self) -> np.ndarray:
        return np.sqrt(1 - 2 * self.along + self.squared)


def centre_of(views: Features) -> np.ndarray:
    """c, in the views' `mean_dtype`."""
    centre = views.mean()
    centre["weight"] *= _share(len(views))
    return centre


def similarities(
    rows: Features, columns: Features, centre: np.ndarray | None, cancelled: IsCancelled = never
) -> np.ndarray:
    """Their cosines, after taking out the `centre` if there is one."""
    kernel = rows.cosines(columns, cancelled)
    if centre is not None:
        Centring.of_features(rows, centre).apply(kernel, Centring.of_features(columns, centre))
    return kernel


def _share(views: int) -> float:
    return 1 - views**-0.5
