"""A swept kernel in the middle of a cull, and the compiled steps that read and change it.

Culling view i adds u u^T to the swept matrix T, with u = T_i / sqrt(M_ii). The u of recent culls wait in
`pending` to be applied by one matrix product, and the one row that a proposal reads is corrected on the fly.
Views change places so that those which may still go come first: only their rows are kept up to date.
"""

from typing import NamedTuple

import numba
import numpy as np

from nextview_models.culling import blas
from nextview_models.culling.sweep import Swept

# Numba's cache watches only a function's own file: after editing this one, clear __pycache__.
# Infinite scores are in use, so this is fast maths without its assumption of finite numbers.
compiled = numba.njit(
    nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "nnan"}
)


class State(NamedTuple):
    """Every array is indexed by place."""

    rows: np.ndarray  # (A, n) of T above the diagonal, less the pending updates
    diagonal: np.ndarray  # (n,) of T, up to date
    views: np.ndarray  # (n,) the view at each place
    floors: np.ndarray  # (A,) lower bounds on the minimax scores, which only rise
    pending: np.ndarray  # (block, n)
    counts: np.ndarray  # candidates, pending updates

    @classmethod
    def start(cls, swept: Swept, candidates: np.ndarray, block: int) -> "State":
        alive, n = swept.rows.shape
        state = cls(
            swept.rows,
            swept.diagonal,
            np.arange(n),
            np.zeros(alive),
            np.empty((block, n)),
            np.array([alive, 0]),
        )
        for place in np.flatnonzero(~candidates)[::-1].tolist():
            retire(state, place)
        return state

    def fork(self) -> "State":
        return State(self.rows[: self.counts[0]].copy(), *(array.copy() for array in self[1:]))

    def apply_pending(self) -> None:
        candidates, waiting = self.counts.tolist()
        blas.add_gram(self.rows[:candidates], 1.0, self.pending[:waiting])
        self.counts[1] = 0


@compiled
def retire(state: State, place: int) -> None:
    """Ends a view's time as a candidate, by swapping it with the last one."""
    state.counts[0] -= 1
    last, rows = state.counts[0], state.rows
    for i in range(place):
        _swap(rows[i], place, last)
    for i in range(place + 1, last):
        rows[place, i], rows[i, last] = rows[i, last], rows[place, i]
    for j in range(last + 1, rows.shape[1]):
        rows[place, j] = rows[last, j]
    for k in range(state.counts[1]):
        _swap(state.pending[k], place, last)
    _swap(state.diagonal, place, last)
    _swap(state.floors, place, last)
    state.views[place], state.views[last] = state.views[last], state.views[place]


@compiled
def read_row(state: State, place: int, out: np.ndarray) -> None:
    """The first len(out) entries of that row of T, with 0 on the diagonal."""
    rows = state.rows
    for i in range(min(place, len(out))):
        out[i] = rows[i, place]
    for j in range(place + 1, len(out)):
        out[j] = rows[place, j]
    add_pending(state, place, 0, out)
    if place < len(out):
        out[place] = 0


@compiled
def add_pending(state: State, place: int, start: int, entries: np.ndarray) -> None:
    """Brings up to date the entries of one row of T that begin at column `start`."""
    for k in range(state.counts[1]):
        weight, update = state.pending[k, place], state.pending[k, start:]
        for j in range(len(entries)):
            entries[j] += weight * update[j]


@compiled
def remove(state: State, place: int, row: np.ndarray) -> None:
    """Culls the view whose row of T is `row`."""
    diagonal, update = state.diagonal, state.pending[state.counts[1]]
    pivot = -diagonal[place]
    # With this entry, the same update also turns the view's own column into its row of W.
    row[place] = 1 - pivot
    scale = pivot**-0.5
    for j in range(len(row)):
        update[j] = row[j] * scale
        diagonal[j] += update[j] * update[j]
    diagonal[place] = 1 / pivot
    state.counts[1] += 1
    retire(state, place)


@compiled
def _swap(values: np.ndarray, a: int, b: int) -> None:
    values[a], values[b] = values[b], values[a]
