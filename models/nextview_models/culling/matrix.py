"""Views given by a matrix of similarities or distances."""

import numba
import numpy as np
from numpy.typing import ArrayLike

from nextview_models.culling.limits import check_size
from nextview_models.errors import InvalidInput

# The similarity of unit descriptors as a polynomial in the matrix's entry: constant, linear, square.
_POLYNOMIALS = {
    "similarity": (0.0, 1.0, 0.0),
    "cosine": (1.0, -1.0, 0.0),
    "l2": (1.0, 0.0, -0.5),
    "squared_l2": (1.0, -0.5, 0.0),
}
METRICS = tuple(_POLYNOMIALS)

_ROUNDING = 1e-5  # smaller faults are mended without a word
_NOISE = 0.3  # larger ones are not noise on a similarity
_TILE = 32


class Matrix:
    """(n, n) similarities, or the named distance between unit descriptors. Building one takes O(n) time."""

    def __init__(self, values: ArrayLike, metric: str = "similarity") -> None:
        values = np.asarray(values)
        if metric not in METRICS:
            raise InvalidInput(f"metric: unknown {metric!r}; choose from {', '.join(METRICS)}")
        if values.ndim != 2 or len(values) != values.shape[1] or values.dtype.kind not in "biuf":
            raise InvalidInput(
                f"kernel: expected a square matrix of numbers, got {values.dtype} of shape {values.shape}"
            )
        check_size("kernel", len(values))
        # Read-only and aligned, like a view of a message's bytes, so that two compiled versions serve all.
        self._values = np.require(
            values, np.float32 if values.dtype == np.float32 else np.float64, ["C", "A"]
        ).view()
        self._values.flags.writeable = False
        self._metric = metric
        self._diagonal = self._checked_diagonal()

    def __len__(self) -> int:
        return len(self._values)

    def similarities(self, order: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The upper triangle of the unit-diagonal kernel, views in `order`, and the repairs that took."""
        kernel = np.zeros((len(order), len(order)))
        scales = np.where(self._diagonal > 0, self._diagonal, 1)[order] ** -0.5
        asymmetry, largest, odd, even = _symmetrise(
            self._values, order, scales, _POLYNOMIALS[self._metric], kernel
        )
        if not np.isfinite(even):
            self._check_finite()
        if largest > 1 + _NOISE:
            raise InvalidInput(
                f"kernel: not a similarity: two views are {largest:.3g} times as alike as a view and itself"
                if self._metric == "similarity"
                else f"kernel: too large for the {self._metric} distance between unit descriptors"
            )
        if asymmetry > _NOISE and odd > even / 2:
            raise InvalidInput(
                f"kernel: not symmetric: an entry and its mirror image differ by {asymmetry:.3g}; "
                "is only one triangle filled in?"
            )
        repairs = [f"symmetrised (largest difference {asymmetry:.2g})"] if asymmetry > _ROUNDING else []
        if np.abs(self._diagonal - 1).max(initial=0) > _ROUNDING:
            low, high = self._diagonal.min(), self._diagonal.max()
            repairs.append(f"rescaled to a unit diagonal (it ran from {low:.4g} to {high:.4g})")
        return kernel, repairs

    def _checked_diagonal(self) -> np.ndarray:
        entries = self._values.diagonal().astype(np.float64)
        if not np.isfinite(entries).all():
            self._check_finite()
        if self._metric != "similarity":
            if np.abs(entries).max(initial=0) > _NOISE:
                raise InvalidInput(
                    f"kernel: not a {self._metric} distance: its diagonal is not 0; is it a similarity?"
                )
            return np.ones(len(entries))
        # A row of zeros is a keyframe with no landmarks.
        if any(self._values[row].any() for row in np.flatnonzero(entries <= 0)) or _hollow(self._values):
            raise InvalidInput(
                "kernel: not a similarity: its diagonal is not positive; "
                f"for a distance matrix, name its metric ({', '.join(METRICS[1:])})"
            )
        return entries

    def _check_finite(self) -> None:
        for row, entries in enumerate(self._values):
            if not np.isfinite(entries).all():
                raise InvalidInput(
                    f"kernel: NaN or infinity in row {row}, column {np.isfinite(entries).argmin()}"
                )


def _hollow(values: np.ndarray) -> bool:
    """Whether the diagonal is only the rounding error of a distance."""
    return len(values) > 1 and values.diagonal().max() <= 0.01 * values[0].max()


@numba.njit(nogil=True, cache=True, fastmath={"reassoc"})
def _symmetrise(
    values: np.ndarray, order: np.ndarray, scales: np.ndarray, polynomial: tuple, out: np.ndarray
) -> tuple[float, float, float, float]:
    """Fills `out` in one tiled pass. Returns the largest asymmetry and size, and the sums of squares
    of the antisymmetric and the symmetric part.
    """
    constant, linear, square = polynomial
    n, asymmetry, largest, odd, even = len(order), 0.0, 0.0, 0.0, 0.0
    for top in range(0, n, _TILE):
        for left in range(top, n, _TILE):
            for i in range(top, min(top + _TILE, n)):
                for j in range(max(left, i + 1), min(left + _TILE, n)):
                    above, below = values[order[i], order[j]], values[order[j], order[i]]
                    above_similarity = constant + above * (linear + above * square)
                    below_similarity = constant + below * (linear + below * square)
                    scale = scales[i] * scales[j]
                    out[i, j] = mean = 0.5 * scale * (above_similarity + below_similarity)
                    difference = scale * abs(above_similarity - below_similarity)
                    asymmetry, largest = max(asymmetry, difference), max(largest, abs(mean))
                    odd, even = odd + difference * difference / 4, even + mean * mean
    for i in range(n):
        out[i, i] = 1
    return asymmetry, largest, odd, even
