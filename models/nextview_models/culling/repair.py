"""Mending a similarity matrix that is not positive semi-definite.

Clipping negative eigenvalues alone keeps the positive half of the noise, which reads as unique information:
with noise of 0.02 on 1,180 views, twice as many views survive. So every eigenvalue is lowered by one amount
and then clipped, which gives the nearest positive semi-definite matrix of the same trace.
"""

import numpy as np

from nextview_models.culling.cancellation import IsCancelled, blocks, poll
from nextview_models.errors import InvalidInput

EXACT_UP_TO = 3_000  # views; a whole eigendecomposition cannot be cancelled, and takes minutes at the limit
_LEADING = 1_500  # eigenvectors found for a larger matrix
_LEAST_TRACE = 0.8  # the share of the trace that those must hold
_MOST_NEGATIVE = 0.07  # root mean square, by entry, of the negative part


def mend_spectrum(upper: np.ndarray, cancelled: IsCancelled) -> str:
    """Mends the upper triangle of a unit-diagonal kernel in place, and says what was done."""
    n = len(upper)
    values, vectors = np.linalg.eigh(upper, "U") if n <= EXACT_UP_TO else _leading_pairs(upper, cancelled)
    if np.linalg.norm(values[values < 0]) > _MOST_NEGATIVE * n:
        raise InvalidInput(
            f"kernel: not a similarity: it is far from positive semi-definite (eigenvalue {values[0]:.3g}); "
            "is it a distance matrix?"
        )
    if values[values > 0].sum() < _LEAST_TRACE * n:
        raise InvalidInput(
            f"kernel: indefinite, and of too high a rank to repair beyond {EXACT_UP_TO:,} views; "
            "send descriptors or landmarks instead"
        )
    shift = ((values[::-1].cumsum() - n) / np.arange(1, len(values) + 1)).max(initial=0)
    factor = vectors[:, values > shift] * np.sqrt(values[values > shift] - shift)
    # A row far short of unit length is a lone view. Stretched, it would look explained by the noise.
    factor /= np.maximum(np.linalg.norm(factor, axis=1, keepdims=True), 0.9)
    for block in blocks(n, 512, cancelled):
        upper[block] = np.triu(factor[block] @ factor.T, block.start)
    np.fill_diagonal(upper, 1)
    return f"made positive semi-definite (lowest eigenvalue {values[0]:.2g}, all lowered by {shift:.2g})"


def _leading_pairs(upper: np.ndarray, cancelled: IsCancelled) -> tuple[np.ndarray, np.ndarray]:
    """The eigenpairs of largest size, ascending, by subspace iteration. Fills the lower triangle."""
    for block in blocks(len(upper), 512):
        upper[block, : block.stop] += np.triu(upper[: block.stop, block], 1 - block.start).T

    def times(basis: np.ndarray) -> np.ndarray:
        return np.vstack([upper[block] @ basis for block in blocks(len(upper), 512, cancelled)])

    basis = np.linalg.qr(times(times(np.random.default_rng(0).normal(size=(len(upper), _LEADING))))).Q
    values, vectors = np.linalg.eigh(basis.T @ times(basis))
    poll(cancelled)
    return values, basis @ vectors
