"""The compiled inner loop: propose a view, test it, cull it.

Culling view i adds u u^T to the swept matrix T, with u = T_i / sqrt(M_ii). The u of recent culls wait in
`pending` to be applied by one matrix product, and the one row that a proposal reads is corrected on the fly.
"""

from typing import NamedTuple

import numba
import numpy as np

UNIQUE, MINIMAX, TOTAL_LOSS = range(3)
SLACK = 0.01  # how far one cull may raise a history row that is already over budget

# A row culled right at tau must not come back from a later solve as over budget, and gain the slack.
_OVER_BUDGET = 1e-6
_TIE = 1 + 1e-9  # exact duplicates differ by rounding alone

_compiled = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


class State(NamedTuple):
    """The first `counts[0]` rows belong to views that may still go, in no order."""

    rows: np.ndarray  # (A, n) of T, less the pending updates
    diagonal: np.ndarray  # (n,) of T, up to date
    owner: np.ndarray  # (A,) the view, which is a column, that each row belongs to
    floor: np.ndarray  # (A,) a lower bound on each row's minimax score, which only rises
    pending: np.ndarray  # (block, n)
    counts: np.ndarray  # rows in use, pending updates


@_compiled
def advance(state: State, objective: int, tau: float, log: np.ndarray) -> int:
    """Culls up to len(log) views, and returns how many. Logs each one's column, v_i, score and worst view."""
    scores, column = np.empty(len(state.owner)), np.empty(len(state.diagonal))
    for done in range(len(log)):
        _score(state, objective, tau, scores)
        row, worst = _propose(state, objective, tau, scores, column)
        if row < 0:
            return done
        view = state.owner[row]
        unique = -1 / state.diagonal[view]
        log[done, 0], log[done, 1], log[done, 2], log[done, 3] = view, unique, scores[row], worst
        _cull(state, view, column)
        drop(state, row)
    return len(log)


@_compiled
def drop(state: State, row: int) -> None:
    """Takes a row out of use, by moving the last one into its place."""
    state.counts[0] -= 1
    last = state.counts[0]
    state.owner[row], state.floor[row] = state.owner[last], state.floor[last]
    for j in range(state.rows.shape[1]):
        state.rows[row, j] = state.rows[last, j]


@_compiled
def _score(state: State, objective: int, tau: float, scores: np.ndarray) -> None:
    """Each row's score, or for minimax a lower bound on it; infinite for a view that is over budget."""
    if objective == TOTAL_LOSS:
        _total_losses(state, scores)
    for row in range(state.counts[0]):
        unique = -1 / state.diagonal[state.owner[row]]
        if unique > tau:
            scores[row] = np.inf
        elif objective != TOTAL_LOSS:
            scores[row] = max(unique, state.floor[row])
    if objective == MINIMAX:
        _raise_floors(state, state.diagonal.argmax(), scores)


@_compiled
def _propose(
    state: State, objective: int, tau: float, scores: np.ndarray, column: np.ndarray
) -> tuple[int, float]:
    """The best feasible row, or -1, and the worst view after it. Leaves that row of T in `column`."""
    while True:
        row = _lowest(state, scores)
        if row < 0:
            return row, 0.0
        _read_row(state, row, column)
        unique = -1 / state.diagonal[state.owner[row]]
        worst, witness, vetoes, final_vetoes = _consequences(state.diagonal, column, unique, tau)
        if final_vetoes:
            scores[row] = scores[state.counts[0] - 1]
            drop(state, row)
        elif vetoes:
            scores[row] = np.inf
        elif objective == MINIMAX and worst > scores[row] * _TIE:
            # The history row that this candidate hurts most is likely to matter to its rivals too.
            _raise_floors(state, witness, scores)
            scores[row] = state.floor[row] = worst
        else:
            return row, worst


@_compiled
def _lowest(state: State, scores: np.ndarray) -> int:
    """Ties go to the smaller v_i, then to the earlier view."""
    best, least, least_unique = -1, np.inf, np.inf
    for row in range(state.counts[0]):
        least = min(least, scores[row])
    if least == np.inf:
        return -1
    for row in range(state.counts[0]):
        if scores[row] <= least * _TIE:
            unique = -1 / state.diagonal[state.owner[row]]
            tied = unique <= least_unique * _TIE and state.owner[row] < state.owner[best]
            if unique * _TIE < least_unique or tied:
                best, least_unique = row, unique
    return best


@_compiled
def _read_row(state: State, row: int, column: np.ndarray) -> None:
    for j in range(len(column)):
        column[j] = state.rows[row, j]
    for k in range(state.counts[1]):
        _add_multiple(column, state.pending[k, state.owner[row]], state.pending[k])


@_compiled
def _add_multiple(total: np.ndarray, weight: float, term: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] += weight * term[j]


@_compiled
def _consequences(
    diagonal: np.ndarray, column: np.ndarray, unique: float, tau: float
) -> tuple[float, int, int, int]:
    """The worst view after a cull and its column, the vetoes, and those among them that are final.

    Unexplained variance only rises, so a row within budget that vetoes a view will always veto it.
    """
    worst, witness, vetoes, final_vetoes = unique, 0, 0, 0
    for h in range(len(diagonal)):
        price = column[h] * column[h] * unique
        over = diagonal[h] > tau + _OVER_BUDGET
        vetoes += over & (price > SLACK)
        final_vetoes += (diagonal[h] > 0) & ~over & (price > max(tau - diagonal[h], 0.0))
    for h in range(len(diagonal)):
        # An alive view's entry stays negative, so it is never the worst.
        after = diagonal[h] + column[h] * column[h] * unique
        if after > worst:
            worst, witness = after, h
    return worst, witness, vetoes + final_vetoes, final_vetoes


@_compiled
def _raise_floors(state: State, h: int, scores: np.ndarray) -> None:
    """No candidate's minimax score is below what it would leave of history row h."""
    if state.diagonal[h] <= 0:
        return
    updates = np.zeros(len(state.diagonal))
    for k in range(state.counts[1]):
        _add_multiple(updates, state.pending[k, h], state.pending[k])
    for row in range(state.counts[0]):
        weight = state.rows[row, h] + updates[state.owner[row]]
        after = state.diagonal[h] - weight * weight / state.diagonal[state.owner[row]]
        state.floor[row] = max(state.floor[row], after)
        scores[row] = max(scores[row], after)


@_compiled
def _total_losses(state: State, scores: np.ndarray) -> None:
    """v_i + sum_h W_hi^2 / M_ii + sum_j (1 / M'_jj - 1 / M_jj), infinite if some M'_jj is not positive.

    That reads every row, so each is brought up to date while it is in the cache.
    """
    diagonal = state.diagonal
    for row in range(state.counts[0]):
        entries, view = state.rows[row], state.owner[row]
        for k in range(state.counts[1]):
            _add_multiple(entries, state.pending[k, view], state.pending[k])
        entries[view] = 0  # the diagonal is read elsewhere, and a view is no term of its own sum
        loss = unique = -1 / diagonal[view]
        for j in range(len(entries)):
            price = entries[j] * entries[j] * unique
            loss += price if diagonal[j] > 0 else price / max(diagonal[j] * (diagonal[j] + price), 0.0)
        scores[row] = loss
    state.counts[1] = 0


@_compiled
def _cull(state: State, view: int, column: np.ndarray) -> None:
    pivot, update = -state.diagonal[view], state.pending[state.counts[1]]
    # With this entry, the same update also turns the view's own column into its row of W.
    column[view] = 1 - pivot
    scale = pivot**-0.5
    for j in range(len(column)):
        update[j] = column[j] * scale
        state.diagonal[j] += update[j] * update[j]
    state.diagonal[view] = 1 / pivot
    state.counts[1] += 1
