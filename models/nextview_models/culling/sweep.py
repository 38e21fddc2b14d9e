"""The symmetric sweep operator, which turns a kernel into everything that a cull reads.

With A the alive views and H the history, sweeping K + jitter I on A leaves

    T_AA = -M = -(K_AA + jitter I)^-1,    T_AH = M K_AH = W^T,    T_hh = v_h.

So a view's diagonal entry is negative while it is alive, and is its unexplained variance once it has gone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from nextview_models.culling import blas
from nextview_models.culling.cancellation import IsCancelled, blocks
from nextview_models.culling.threads import serial_blas

JITTER = 1e-6
_BLOCK = 64


class Indefinite(Exception):
    """The kernel is not positive semi-definite, even with the jitter."""


@dataclass(frozen=True, eq=False)
class Swept:
    """Columns are the alive views and then the history. Of T_HH only the diagonal is ever needed."""

    rows: np.ndarray  # (A, n), or only its first rows; what lies below the diagonal is never read
    diagonal: np.ndarray  # (n,)


@serial_blas()
def sweep(rows: np.ndarray, cancelled: IsCancelled, jitter: float = JITTER) -> Swept:
    """Sweeps the (A, n) rows of a unit-diagonal kernel in place, in A^3 + 2 A^2 H operations.

    This is a Cholesky inverse, in steps that can be cancelled. It reads only the upper triangle.
    """
    alive, n = rows.shape
    np.fill_diagonal(rows, 1 + jitter)
    diagonal = np.full(n, 1 + jitter)
    factors = np.empty((_BLOCK, n))
    for block in blocks(alive, _BLOCK, cancelled):
        cholesky, failed = lapack.dpotrf(rows[block, block].T, lower=True)
        if failed:
            raise Indefinite
        whiten, factor = lapack.dtrtri(cholesky, lower=True)[0], factors[: len(cholesky)]
        factor[:, : block.start] = rows[: block.start, block].T
        factor[:, block] = -np.eye(len(factor))
        factor[:, block.stop :] = rows[block, block.stop :]
        rows[block, block.start :] = rows[: block.start, block] = 0
        blas.premultiply(whiten, factor)
        blas.add_gram(rows, -1.0, factor)
        diagonal[alive:] -= np.einsum("bh,bh->h", factor[:, alive:], factor[:, alive:])
    diagonal[:alive] = rows.diagonal()
    # No view of a sound kernel is explained to better than the jitter, and rounding grows as it nears 0.
    if diagonal.min(initial=0) < -4 / jitter or diagonal[alive:].min(initial=1) <= 0:
        raise Indefinite
    return Swept(rows, diagonal)
