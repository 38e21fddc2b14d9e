"""The greedy cull of a swept kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextview_models.culling import proposals
from nextview_models.culling.cancellation import IsCancelled, blocks
from nextview_models.culling.options import OBJECTIVES, CullOptions
from nextview_models.culling.report import CullReport, Stop
from nextview_models.culling.state import State
from nextview_models.culling.sweep import Swept
from nextview_models.culling.threads import serial_blas

_BLOCK = 48


@dataclass(frozen=True, eq=False)
class Greedy:
    """A checked request, with its views in the order of a swept kernel: the alive ones, then the history."""

    options: CullOptions
    order: np.ndarray  # (n,) the caller's row for each column
    ids: np.ndarray  # (n,)
    candidates: np.ndarray  # (A,) bool

    @classmethod
    def prepare(cls, options: CullOptions, ids: np.ndarray, alive: np.ndarray) -> "Greedy":
        order = np.argsort(~alive, kind="stable")
        return cls(options, order, ids[order], options.candidates(ids, alive)[alive])

    @property
    def alive(self) -> int:
        return len(self.candidates)

    def run(self, swept: Swept, cancelled: IsCancelled, repairs: Sequence[str] = ()) -> CullReport:
        """Uses the rows of `swept` up, and leaves its diagonal as it is after the culls."""
        (most, stop), tau = self._most(), self.options.budget
        # Unique information only rises, so a view that is over budget now needs no row.
        state = State.start(swept, self.candidates & (-1 / swept.diagonal[: self.alive] <= tau), _BLOCK)
        views, unique, score, worst = self._cull(state, tau, most, cancelled).T
        swept.diagonal[state.views] = state.diagonal.copy()
        return CullReport(
            culled=self.ids[views.astype(int)],
            unique_information=unique,
            score=score,
            worst_after=worst,
            kept=self.ids[swept.diagonal < 0],
            worst_unexplained=float(swept.diagonal.max(initial=0)),
            stop=stop if len(views) == most else Stop.BUDGET,
            repairs=tuple(repairs),
        )

    def survivors(self, swept: Swept, taus: Sequence[float], cancelled: IsCancelled) -> list[int]:
        """How many views a cull at each of the rising `taus` would keep. Uses `swept` up.

        Up to its first veto, a cull follows the order of one with no budget. So that part is shared.
        """
        most, done, counts = self._most()[0], 0, []
        state = State.start(swept, self.candidates, _BLOCK)
        *_, worst = self._cull(state.fork(), math.inf, most, cancelled).T
        for tau in taus:
            done += len(self._cull(state, math.inf, int(np.sum(worst <= tau)) - done, cancelled))
            counts.append(self.alive - done - len(self._cull(state.fork(), tau, most - done, cancelled)))
        return counts

    def _most(self) -> tuple[int, Stop]:
        """How many views may go whatever the budget, and what sets that number."""
        options = self.options
        limits = {
            Stop.MIN_KEYFRAMES if options.keep is None else Stop.KEEP: max(self.alive - options.fewest, 0),
            Stop.MAX_PER_CALL: self.alive + 1 if options.max_per_call is None else options.max_per_call,
            Stop.NO_CANDIDATES: int(self.candidates.sum()),
        }
        stop = min(limits, key=limits.__getitem__)
        return limits[stop], stop

    @serial_blas()
    def _cull(self, state: State, tau: float, most: int, cancelled: IsCancelled) -> np.ndarray:
        log, objective = np.empty((most, 4)), OBJECTIVES.index(self.options.objective)
        for block in blocks(most, _BLOCK, cancelled):
            state.apply_pending()
            end = block.start + proposals.advance(state, objective, float(tau), log[block])
            if end < block.stop:
                return log[:end]
        return log
