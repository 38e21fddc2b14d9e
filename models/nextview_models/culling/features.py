"""Views given by their features, whose cosine is the similarity.

A view with no features (no landmarks, a zero descriptor) is like no other, so it is never within a budget.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nextview_models.culling.cancellation import IsCancelled, blocks, never
from nextview_models.culling.ids import as_ids
from nextview_models.culling.limits import check_size
from nextview_models.errors import InvalidInput

_HASH_BITS = 16
_NO_LANDMARK = -1  # how COLMAP and most front ends mark an unmatched keypoint


@dataclass(frozen=True, eq=False)
class Features(ABC):
    """One array a view, so that a live state adds or drops one without copying the rest."""

    rows: tuple[np.ndarray, ...]

    field: ClassVar[str]
    mean_dtype: ClassVar[np.dtype]

    def __len__(self) -> int:
        return len(self.rows)

    def sizes(self) -> np.ndarray:
        """(n,): how many numbers each view has."""
        return np.fromiter(map(len, self.rows), np.int64, len(self))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(tuple(self.rows[row] for row in rows.tolist()))

    def check_like(self, other: "Features") -> None:
        if type(other) is not type(self):
            raise InvalidInput(f"{other.field}: these keyframes were given as {self.field}")

    def check_mean(self, mean: bytes) -> None:
        """Refuses bytes that cannot be the centre of such views."""
        if len(mean) % self.mean_dtype.itemsize == 0:
            centre = np.frombuffer(mean, self.mean_dtype)
            if (
                (np.abs(centre["weight"]) < 1).all()
                and np.linalg.norm(centre["weight"]) < 1
                and self._fits(centre)
            ):
                return
        raise InvalidInput(f"mean: these keyframes are centred on something other than such {self.field}")

    @abstractmethod
    def _fits(self, mean: np.ndarray) -> bool: ...

    @abstractmethod
    def cosines(self, other: Self, cancelled: IsCancelled = never, upper: bool = False) -> np.ndarray:
        """(len(self), len(other)) float64, so that rounding cannot make a Gram matrix indefinite.

        With `upper`, what lies below the diagonal may be left out.
        """

    @abstractmethod
    def mean(self) -> np.ndarray:
        """The mean of the unit feature vectors, in `mean_dtype`, whose field "weight" holds its values."""

    @abstractmethod
    def dot(self, mean: np.ndarray) -> np.ndarray:
        """(n,): each unit feature vector times `mean`."""


class Descriptors(Features):
    """Rows are float32 unit vectors."""

    field = "descriptors"
    mean_dtype = np.dtype([("weight", "<f8")])

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """From (n, d) real numbers of any length."""
        x = np.asarray(values)
        if x.ndim != 2 or x.dtype.kind not in "biuf" or (len(x) and not x.shape[1]):
            raise InvalidInput(
                f"descriptors: expected (views, dimensions) numbers, got {x.dtype} of shape {x.shape}"
            )
        check_size(cls.field, len(x), x.size)
        norms = np.sqrt(np.einsum("nd,nd->n", x, x, dtype=np.float64, casting="same_kind"))
        if not np.isfinite(norms).all():
            raise InvalidInput(f"descriptors: row {np.isfinite(norms).argmin()} holds NaN or infinity")
        norms[norms == 0] = 1
        return cls(tuple((row / norm).astype(np.float32) for row, norm in zip(x, norms, strict=True)))

    def check_like(self, other: Features) -> None:
        super().check_like(other)
        if self.rows and other.rows and len(self.rows[0]) != len(other.rows[0]):
            raise InvalidInput(
                f"descriptors: {len(other.rows[0])} dimensions, but earlier ones have {len(self.rows[0])}"
            )

    def _fits(self, mean: np.ndarray) -> bool:
        return len(mean) == len(self.rows[0])

    def cosines(self, other: Self, cancelled: IsCancelled = never, upper: bool = False) -> np.ndarray:
        out = np.zeros((len(self), len(other)))
        for mine in blocks(len(self), 2048):
            left = np.array(self.rows[mine], np.float64)
            # Against a few views the time goes into converting, which is quickest within the cache.
            for theirs in blocks(len(other), 32 if len(self) < 32 else 256, cancelled):
                wanted = left[: max(theirs.stop - mine.start, 0)] if upper else left
                if len(wanted):
                    out[mine, theirs][: len(wanted)] = wanted @ np.array(other.rows[theirs], np.float64).T
        return out

    def mean(self) -> np.ndarray:
        total = sum(self.rows, np.zeros(len(self.rows[0])))
        return (total / len(self)).view(self.mean_dtype)

    def dot(self, mean: np.ndarray) -> np.ndarray:
        return Descriptors((mean["weight"],)).cosines(self)[0]


class Landmarks(Features):
    """Rows are sorted, distinct int64 landmark ids. The cosine is shared / sqrt(count_i count_j)."""

    field = "landmarks"
    mean_dtype = np.dtype([("landmark", "<i8"), ("weight", "<f8")])

    @classmethod
    def of(cls, lists: Sequence[ArrayLike]) -> Self:
        """From the landmark ids that each view sees. Repeats count once, and -1 is no landmark."""
        check_size(cls.field, len(lists), sum(np.size(seen) for seen in lists))
        rows = (np.unique(as_ids(f"landmarks[{row}]", seen)) for row, seen in enumerate(lists))
        return cls(tuple(seen[seen != _NO_LANDMARK] for seen in rows))

    def _fits(self, mean: np.ndarray) -> bool:
        return bool((mean["landmark"][1:] > mean["landmark"][:-1]).all())

    def cosines(self, other: Self, cancelled: IsCancelled = never, upper: bool = False) -> np.ndarray:
        vocabulary = np.unique(self.observed())
        left, right = self._vectors(vocabulary), other._vectors(vocabulary).T.tocsr()
        out = np.empty((len(self), len(other)))
        for mine in blocks(len(self), 64, cancelled):
            (left[mine] @ right).toarray(out=out[mine])
        return out

    def mean(self) -> np.ndarray:
        vocabulary = np.unique(self.observed())
        mean = np.empty(len(vocabulary), self.mean_dtype)
        mean["landmark"], mean["weight"] = vocabulary, self._vectors(vocabulary).sum(0) / len(self)
        return mean

    def dot(self, mean: np.ndarray) -> np.ndarray:
        return self._vectors(np.ascontiguousarray(mean["landmark"])) @ mean["weight"]

    def observed(self) -> np.ndarray:
        """The landmarks of one view after another."""
        return np.concatenate((np.zeros(0, np.int64), *self.rows))

    def _vectors(self, vocabulary: np.ndarray) -> sparse.csr_array:
        """The unit feature vectors, cut down to the columns of the sorted `vocabulary`."""
        shape = len(self), len(vocabulary)
        if not all(shape):
            return sparse.csr_array(shape)
        observed, counts = self.observed(), self.sizes()
        # A frame shares few landmarks with a long history: a hash rules most out faster than a search.
        listed = np.zeros(1 << _HASH_BITS, bool)
        listed[_hash(vocabulary)] = True
        likely = np.flatnonzero(listed.take(_hash(observed)))
        columns = np.searchsorted(vocabulary, observed[likely])
        matches = vocabulary.take(columns, mode="clip") == observed[likely]
        found = likely[matches]
        starts = np.searchsorted(found, np.r_[0, counts.cumsum()])
        weights = np.repeat(np.maximum(counts, 1) ** -0.5, np.diff(starts))
        return sparse.csr_array((weights, columns[matches], starts), shape)


def _hash(landmarks: np.ndarray) -> np.ndarray:
    return (landmarks.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _HASH_BITS)).view(
        np.int64
    )
