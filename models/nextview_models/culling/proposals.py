"""The compiled inner loop: score the candidates, test the best against the history and the graph, cull it."""

import numpy as np

from nextview_models.culling.covisibility import Covisibility, drop_view, would_split
from nextview_models.culling.state import State, add_pending, compiled, read_row, remove, retire

UNIQUE, MINIMAX, TOTAL_LOSS, LANDMARKS = range(4)
SLACK = 0.01  # how far one cull may raise a history row that is already over budget

# A row culled right at tau must not come back from a later solve as over budget, and gain the slack.
_OVER_BUDGET = 1e-6
_TIE = 1 + 1e-9  # exact duplicates differ by rounding alone


@compiled
def advance(state: State, graph: Covisibility, objective: int, tau: float, log: np.ndarray) -> int:
    """Culls up to len(log) views, and returns how many. Logs each one's view, v_i, score and worst view."""
    scores, row = np.empty(state.counts[0]), np.empty(len(state.diagonal))
    for done in range(len(log)):
        _score(state, graph, objective, tau, scores)
        place, worst = _propose(state, graph, objective, tau, scores, row)
        if place < 0:
            return done
        log[done, 0], log[done, 1] = state.views[place], -1 / state.diagonal[place]
        log[done, 2], log[done, 3] = scores[place], worst
        drop_view(graph, state.views[place])
        remove(state, place, row)
    return len(log)


@compiled
def rule_out(
    swept: np.ndarray, diagonal: np.ndarray, rows: np.ndarray, tau: float, could_go: np.ndarray
) -> None:
    """Clears `could_go[i]` if no cull at `tau` can take the view that has row `rows[i]` of a whole T."""
    for i in np.flatnonzero(could_go):
        unique = -1 / diagonal[rows[i]]
        could_go[i] = unique <= tau and not _vetoes(diagonal, swept[rows[i]], unique, tau)[0]


@compiled
def _score(state: State, graph: Covisibility, objective: int, tau: float, scores: np.ndarray) -> None:
    """Each candidate's score, or for minimax a lower bound on it; infinite if it is known not to go."""
    diagonal, floors = state.diagonal, state.floors
    for i in range(state.counts[0]):
        unique = -1 / diagonal[i]
        scores[i] = max(unique, floors[i]) if unique <= tau else np.inf
    if objective == MINIMAX:
        _raise_floors(state, int(diagonal.argmax()), scores)
    elif objective == TOTAL_LOSS:
        _add_losses(state, scores)
    elif objective == LANDMARKS:
        for i in range(state.counts[0]):
            if scores[i] < np.inf:
                scores[i] = graph.sole[state.views[i]]
    if len(graph.is_cut):
        for i in range(state.counts[0]):
            if graph.is_cut[state.views[i]]:
                scores[i] = np.inf


@compiled
def _propose(
    state: State, graph: Covisibility, objective: int, tau: float, scores: np.ndarray, row: np.ndarray
) -> tuple[int, float]:
    """The place of the best feasible candidate, or -1, and the worst view after it. Leaves its `row` of T."""
    while True:
        place = _lowest(state, scores)
        if place < 0:
            return place, 0.0
        read_row(state, place, row)
        unique = -1 / state.diagonal[place]
        within, over = _vetoes(state.diagonal, row, unique, tau)
        if within:
            # Unexplained variance only rises, so this veto will stand.
            scores[place] = scores[state.counts[0] - 1]
            retire(state, place)
        elif over or would_split(graph, state.views[place]):
            scores[place] = np.inf
        else:
            worst, witness = _worst_after(state.diagonal, row, unique)
            if objective != MINIMAX or worst <= scores[place] * _TIE:
                return place, worst
            # The history row that this candidate hurts most is likely to matter to its rivals too.
            _raise_floors(state, witness, scores)
            scores[place] = state.floors[place] = worst


@compiled
def _lowest(state: State, scores: np.ndarray) -> int:
    """Ties go to the smaller v_i, then to the earlier view."""
    best, least, least_unique = -1, np.inf, np.inf
    for i in range(state.counts[0]):
        least = min(least, scores[i])
    if least == np.inf:
        return -1
    for i in range(state.counts[0]):
        if scores[i] <= least * _TIE:
            unique = -1 / state.diagonal[i]
            tied = unique <= least_unique * _TIE and state.views[i] < state.views[best]
            if unique * _TIE < least_unique or tied:
                best, least_unique = i, unique
    return best


@compiled
def _vetoes(diagonal: np.ndarray, row: np.ndarray, unique: float, tau: float) -> tuple[int, int]:
    """How many history rows refuse the price W_hi^2 / M_ii: of those within budget, and of those over it."""
    within = over = 0
    for h in range(len(diagonal)):
        price, is_over = row[h] * row[h] * unique, diagonal[h] > tau + _OVER_BUDGET
        over += is_over & (price > SLACK)
        within += (diagonal[h] > 0) & ~is_over & (price > max(tau - diagonal[h], 0.0))
    return within, over


@compiled
def _worst_after(diagonal: np.ndarray, row: np.ndarray, unique: float) -> tuple[float, int]:
    """max(v_i, max_h v_h + W_hi^2 / M_ii), and that h. An alive view's entry stays negative."""
    worst, witness = unique, 0
    for h in range(len(diagonal)):
        after = diagonal[h] + row[h] * row[h] * unique
        if after > worst:
            worst, witness = after, h
    return worst, witness


@compiled
def _raise_floors(state: State, h: int, scores: np.ndarray) -> None:
    """No candidate's minimax score is below what it would leave of history row h."""
    diagonal, floors, weights = state.diagonal, state.floors, np.empty(state.counts[0])
    if diagonal[h] > 0:
        read_row(state, h, weights)
        for i in range(len(weights)):
            floors[i] = max(floors[i], diagonal[h] - weights[i] * weights[i] / diagonal[i])
            scores[i] = max(scores[i], floors[i])


@compiled
def _add_losses(state: State, scores: np.ndarray) -> None:
    """Adds sum_h W_hi^2 / M_ii + sum_j (1 / M'_jj - 1 / M_jj), which is infinite if some M'_jj <= 0.

    With v_j = 1 / M_jj and r = M_ij^2 / (M_ii M_jj), a term of the second sum is v_j r / (1 - r). All of T
    is read, so each row is brought up to date while it is in the cache.
    """
    candidates, inverses = state.counts[0], -1 / state.diagonal
    for i in range(candidates):
        entries, unique = state.rows[i, i + 1 :], inverses[i]
        add_pending(state, i, i + 1, entries)
        loss, others, rivals = 0.0, inverses[i + 1 :], scores[i + 1 : candidates]
        for j in range(len(rivals)):
            odds = _odds(entries[j] * entries[j] * unique * others[j])
            loss += others[j] * odds
            rivals[j] += unique * odds
        entries, others = entries[len(rivals) :], others[len(rivals) :]
        for j in range(len(entries)):
            price = entries[j] * entries[j] * unique
            loss += price if others[j] < 0 else others[j] * _odds(price * others[j])
        scores[i] += loss
    state.counts[1] = 0


@compiled
def _odds(share: float) -> float:
    return share / max(1 - share, 0.0)
