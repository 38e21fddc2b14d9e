"""A swept kernel that follows a live set: each view that comes or goes costs O(A n), not a new sweep's A^2 n.

sweep.py defines the swept matrix T. Here it is kept whole, beside the kernel K that it came from. The alive
views have the first A rows and columns, in no particular order, and the history has the other columns.
"""

import numpy as np
from scipy.linalg import lapack

from nextview_models.culling import blas, proposals
from nextview_models.culling.cancellation import IsCancelled, blocks
from nextview_models.culling.centring import Centring, similarities
from nextview_models.culling.features import Features, Landmarks
from nextview_models.culling.greedy import Greedy
from nextview_models.culling.ids import rows_of
from nextview_models.culling.report import CullReport
from nextview_models.culling.sweep import JITTER, Swept, sweep

_BLOCK = 64
_SPARE = 64  # rows and columns beyond those in use, so that the matrices are seldom copied
_EXACT = 1e-13  # a solve with a smaller residual needs no refinement
_MOST_DRIFT = 1e-7  # with a larger one, rounding has piled up in T, which is then swept anew
_NEGLIGIBLE = 1e-100  # M fades along a corridor, and a CPU is very slow on products that underflow


class _Drifted(Exception):
    """T no longer agrees with K."""


def is_few(changes: int, alive: int) -> bool:
    """Whether so many changes cost less to follow than a new sweep does."""
    return changes <= max(16, alive // 4)


class LiveKernel:
    """After an exception, Cancelled included, it must be thrown away."""

    def __init__(self, centre: np.ndarray | None) -> None:
        self._centre = centre
        self._kernel = self._swept = np.zeros((0, 0))  # K + jitter I and T, in their top left (A, n)
        self._alive = 0
        self._ids = np.zeros(0, np.int64)  # (n,) by column
        self._variances = np.zeros(0)  # (n,) v_h; meaningless for alive views
        self._stale: set[int] = set()

    @property
    def nbytes(self) -> int:
        return self._kernel.nbytes + self._swept.nbytes

    def invalidate(self, ids: np.ndarray) -> None:
        """These views have been changed or removed."""
        self._stale.update(ids[np.isin(ids, self._ids)].tolist())

    def follow(self, views: Features, ids: np.ndarray, alive: np.ndarray, cancelled: IsCancelled) -> None:
        """Catches up with the set. The other methods are for after this one."""
        stale = np.isin(self._ids, list(self._stale))
        as_alive, as_history = (np.isin(self._ids, ids[part]) & ~stale for part in (alive, ~alive))
        was_alive = np.arange(len(self._ids)) < self._alive
        usable = self._ids[as_history | (as_alive & was_alive)]
        leaving, missing = self._ids[was_alive & ~as_alive], ~np.isin(ids, usable)
        self._stale.clear()
        if not self._alive or not is_few(len(leaving) + missing.sum(), self._alive):
            return self._sweep_anew(views, ids, alive, cancelled)
        try:
            self._to_history(leaving, cancelled)
            self._drop_history(~np.isin(self._ids, usable))
            for block in blocks(missing.sum(), _BLOCK, cancelled):
                self._add_alive(ids[missing][block], views, ids)
            self._to_history(ids[missing & ~alive], cancelled)
        except _Drifted:
            self._sweep_anew(views, ids, alive, cancelled)

    def unexplained(
        self, frames: Features, views: Features, ids: np.ndarray, cancelled: IsCancelled
    ) -> np.ndarray:
        """1 - k M k for each frame, with k its similarities to the alive views."""
        alive = slice(self._alive)
        shared = similarities(frames, views.take(rows_of(self._ids[alive], ids)), self._centre, cancelled)
        return np.clip(1 + np.einsum("fa,fa->f", shared @ self._swept[alive, alive], shared), 0, 1)

    def cull(self, greedy: Greedy, views: Features, cancelled: IsCancelled) -> CullReport:
        """Works on a copy of the rows of those views that could go, which under a budget are few."""
        alive, diagonal = self._alive, self._variances.copy()
        diagonal[:alive] = self._swept.diagonal()[:alive]
        columns = rows_of(greedy.ids, self._ids)
        could_go = greedy.candidates & (greedy.most()[0] > 0)
        proposals.rule_out(self._swept, diagonal, columns, greedy.options.budget, could_go)
        greedy = greedy.with_first(could_go)
        columns = rows_of(greedy.ids, self._ids)
        if isinstance(views, Landmarks) and could_go.any():
            by_column = views.take(greedy.order[np.argsort(columns[:alive])])
            greedy = greedy.with_landmarks(views, self._alive_cosines(by_column), columns[:alive])
        rows = self._swept[columns[: could_go.sum()]].take(columns, axis=1)
        return greedy.run(Swept(rows, diagonal[columns]), cancelled)

    def _alive_cosines(self, alive: Features) -> np.ndarray:
        """Uncentred. Whole rows are contiguous, so that one compiled version reads all cosines."""
        if self._centre is None:
            return self._kernel
        return Centring.of_features(alive, self._centre).undone(self._kernel[: len(alive), : len(alive)])

    def _sweep_anew(
        self, views: Features, ids: np.ndarray, alive: np.ndarray, cancelled: IsCancelled
    ) -> None:
        order, count = np.argsort(~alive, kind="stable"), int(alive.sum())
        self._kernel, self._swept = (np.zeros((count + _SPARE, len(ids) + _SPARE)) for _ in range(2))
        self._alive, self._ids = count, ids[order]
        kernel, rows = self._kernel[:count, : len(ids)], self._swept[:count, : len(ids)]
        kernel[:] = similarities(views.take(order[:count]), views.take(order), self._centre, cancelled)
        np.fill_diagonal(kernel, 1 + JITTER)
        rows[:] = kernel
        self._variances = sweep(rows, cancelled).diagonal
        for row in range(count):  # a sweep fills in only the upper triangle
            rows[row, :row] = rows[:row, row]

    def _add_alive(self, new_ids: np.ndarray, views: Features, ids: np.ndarray) -> None:
        """Sweeps on new views N. With B = K_NA M, S = K_NN - B K_AN = L L^T and R = K_NH - B K_AH,

        T -= F^T F, where F = L^-1 [B, -I, R].
        """
        old, new = slice(self._alive), self._open_columns(new_ids)
        n, history = len(self._ids), slice(new.stop, None)
        kernel, swept = self._kernel[: new.stop, :n], self._swept[: new.stop, :n]
        by_column = views.take(rows_of(self._ids, ids))
        kernel[new] = similarities(by_column.take(np.r_[new]), by_column, self._centre)
        np.fill_diagonal(kernel[new, new], 1 + JITTER)
        kernel[old, new] = kernel[new, old].T
        swept[new] = swept[old, new] = 0

        product = kernel[new, old] @ swept[old]  # [-B, 0, K_NA W^T]
        weights = -product[:, old]
        explained = weights @ kernel[old]
        # K_NA W^T and B K_AH are equal, and so are B K_AA and K_NA, but for the rounding in T.
        residual = kernel[new, old] - explained[:, old]
        history_drift = np.abs(product[:, history] - explained[:, history]).max(initial=0)
        if not max(np.abs(residual).max(initial=0), history_drift) < _MOST_DRIFT:
            raise _Drifted
        # A near duplicate's S is about the jitter, so an error in B would come back a million times larger.
        if np.abs(residual).max(initial=0) > _EXACT:
            weights -= residual @ swept[old, old]
            explained = weights @ kernel[old]

        factor = kernel[new] - explained  # [the residual, S, R]
        schur = factor[:, new] - weights @ factor[:, old].T
        factor[:, old], factor[:, new] = weights, -np.eye(len(new_ids))
        factor = _whitened(schur, factor)
        blas.add_product(swept, -1.0, factor[:, : new.stop], factor)
        # A variance must stay positive, as its sign is what marks the history.
        self._variances = np.maximum(self._variances - np.square(factor).sum(0), JITTER)
        self._alive = new.stop

    def _to_history(self, leaving_ids: np.ndarray, cancelled: IsCancelled) -> None:
        """Undoes the sweep on alive views G. With M_GG = L L^T, T += F^T F for F = L^-1 [T_GA, I, T_GH]."""
        for block in blocks(len(leaving_ids), _BLOCK, cancelled):
            gone = slice(self._alive - len(leaving_ids[block]), self._alive)
            self._move_to_end(np.isin(self._ids[: self._alive], leaving_ids[block]))
            swept = self._swept[: self._alive, : len(self._ids)]
            factor = swept[gone].copy()
            factor[:, gone] = np.eye(len(factor))
            factor = _whitened(-swept[gone, gone], factor)
            swept[:, gone] = self._variances[gone] = 0
            blas.add_product(swept[: gone.start], 1.0, factor[:, : gone.start], factor)
            self._variances += np.square(factor).sum(0)
            self._alive = gone.start

    def _drop_history(self, dropped: np.ndarray) -> None:
        """`dropped` is a mask over the columns."""
        if dropped.any():
            self._move_to_end(dropped)
            self._ids, self._variances = self._ids[: -dropped.sum()], self._variances[: -dropped.sum()]
            if self._swept.size > 2 * (self._alive + _SPARE) * (len(self._ids) + _SPARE):
                self._reallocate()

    def _open_columns(self, new_ids: np.ndarray) -> slice:
        """Makes room for these views right after the alive ones. Their entries are left undefined."""
        alive, n, count = self._alive, len(self._ids), len(new_ids)
        if alive + count > len(self._swept) or n + count > self._swept.shape[1]:
            self._reallocate()
        self._ids, self._variances = np.r_[self._ids, new_ids], np.r_[self._variances, np.zeros(count)]
        displaced = min(count, n - alive)
        self._swap(np.arange(displaced) + alive, np.arange(displaced) + n + count - displaced)
        return slice(alive, alive + count)

    def _move_to_end(self, chosen: np.ndarray) -> None:
        """Of the first len(chosen) columns, puts the chosen ones last."""
        start = len(chosen) - chosen.sum()
        self._swap(np.flatnonzero(chosen[:start]), start + np.flatnonzero(~chosen[start:]))

    def _swap(self, first: np.ndarray, second: np.ndarray) -> None:
        """Exchanges views in pairs. Both of a pair are alive, or neither is."""
        here, there = np.r_[first, second], np.r_[second, first]
        self._ids[here], self._variances[here] = self._ids[there], self._variances[there]
        has_row = here < self._alive
        for matrix in (self._kernel[: self._alive], self._swept[: self._alive]):
            matrix[:, here] = matrix[:, there]
            matrix[here[has_row]] = matrix[there[has_row]]

    def _reallocate(self) -> None:
        used, spare = np.s_[: self._alive, : len(self._ids)], (0, _SPARE)
        self._kernel = np.pad(self._kernel[used], spare)
        self._swept = np.pad(self._swept[used], spare)


def _whitened(square: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """L^-1 rows, for square = L L^T."""
    cholesky, failed = lapack.dpotrf(square, lower=True)
    if failed:
        raise _Drifted
    blas.premultiply(lapack.dtrtri(cholesky, lower=True)[0], rows)
    rows[np.abs(rows) < _NEGLIGIBLE] = 0
    return rows
