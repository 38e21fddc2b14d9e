"""The symmetric sweep operator, which turns a kernel into everything that a cull reads.

With A the alive views and H the history, sweeping K + jitter I on A leaves

    T_AA = -M = -(K_AA + jitter I)^-1,    T_AH = M K_AH = W^T,    T_hh = v_h.

So a view's diagonal entry is negative while it is alive, and is its unexplained variance once it has gone.
"""

from dataclasses import dataclass

import numpy as np

from nextview_models.culling.cancellation import IsCancelled, blocks

JITTER = 1e-6
_BLOCK = 96
_PANEL = 96


class Indefinite(Exception):
    """The kernel is not positive semi-definite, even with the jitter."""


@dataclass(frozen=True, eq=False)
class Swept:
    """Columns are the alive views and then the history. Of T_HH only the diagonal is ever needed."""

    rows: np.ndarray  # (A, n)
    diagonal: np.ndarray  # (n,)


def sweep(rows: np.ndarray, cancelled: IsCancelled, jitter: float = JITTER) -> Swept:
    """Sweeps the (A, n) rows of a unit-diagonal kernel in place, in A^3 + 2 A^2 H operations.

    This is LAPACK's Cholesky inverse by other steps: those can be cancelled, and hold no GIL.
    """
    alive, n = rows.shape
    np.fill_diagonal(rows, 1 + jitter)
    diagonal = np.full(n, 1 + jitter)
    for block in blocks(alive, _BLOCK):
        # Only the upper triangle is kept up to date.
        pivots = np.hstack([rows[: block.start, block].T, rows[block, block.start :]])
        try:
            whiten = np.linalg.inv(np.linalg.cholesky(rows[block, block].T))
        except np.linalg.LinAlgError:
            raise Indefinite from None
        factor = whiten @ pivots
        factor[:, block] = -whiten
        rows[block, block.start :] = rows[: block.start, block] = 0
        for panel in blocks(alive, _PANEL, cancelled):
            rows[panel, panel.start :] -= factor[:, panel].T @ factor[:, panel.start :]
        diagonal[alive:] -= np.einsum("bh,bh->h", factor[:, alive:], factor[:, alive:])
    for panel in blocks(alive, _PANEL):
        rows[panel.stop :, panel] = rows[panel, panel.stop : alive].T
    diagonal[:alive] = rows.diagonal()
    # No view of a sound kernel is explained to better than the jitter, and rounding grows as it nears 0.
    if diagonal.min(initial=0) < -4 / jitter or diagonal[alive:].min(initial=1) <= 0:
        raise Indefinite
    return Swept(rows, diagonal)
