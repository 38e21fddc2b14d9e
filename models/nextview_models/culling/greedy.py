"""The greedy cull of a swept kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nextview_models.culling import proposals
from nextview_models.culling.cancellation import IsCancelled, blocks
from nextview_models.culling.covisibility import Covisibility
from nextview_models.culling.features import Landmarks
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
    graph: Covisibility = field(default_factory=Covisibility.none)

    @classmethod
    def prepare(cls, options: CullOptions, ids: np.ndarray, alive: np.ndarray) -> "Greedy":
        order = np.argsort(~alive, kind="stable")
        return cls(options, order, ids[order], options.candidates(ids, alive)[alive])

    @property
    def alive(self) -> int:
        return len(self.candidates)

    def with_first(self, first: np.ndarray) -> "Greedy":
        """Moves these (A,) alive views to the front. If no other can go, only they need a swept row."""
        moved = np.r_[np.argsort(~first, kind="stable"), self.alive : len(self.order)]
        return Greedy(self.options, self.order[moved], self.ids[moved], self.candidates[moved[: self.alive]])

    def with_landmarks(self, views: Landmarks, cosines: np.ndarray, rows: np.ndarray) -> "Greedy":
        """`cosines` are those among the alive views, uncentred, and `rows` (A,) finds each in them."""
        alive, graph = views.take(self.order[: self.alive]), self.graph
        if self.options.min_shared:
            graph = graph.with_links(alive, cosines, rows, self.options.min_shared)
        if self.options.objective == "landmarks":
            graph = graph.with_observers(alive)
        return replace(self, graph=graph)

    def run(self, swept: Swept, cancelled: IsCancelled, repairs: Sequence[str] = ()) -> CullReport:
        """Uses `swept` and the graph up."""
        (most, stop), tau, rows = self.most(), self.options.budget, len(swept.rows)
        # Unique information only rises, so a view that is over budget now needs no row.
        state = State.start(swept, self.candidates[:rows] & (-1 / swept.diagonal[:rows] <= tau), _BLOCK)
        views, unique, score, worst = self._cull(state, self.graph, tau, most, cancelled).T
        kept, worst_unexplained = state.views[state.diagonal < 0], float(state.diagonal.max(initial=0))
        if len(views) < most:
            stop = Stop.MIN_SHARED if self._only_the_graph_objects(state, cancelled) else Stop.BUDGET
        return CullReport(
            culled=self.ids[views.astype(int)],
            unique_information=unique,
            score=score,
            worst_after=worst,
            kept=self.ids[kept[np.argsort(self.order[kept])]],
            worst_unexplained=worst_unexplained,
            stop=stop,
            repairs=tuple(repairs),
        )

    def survivors(self, swept: Swept, taus: Sequence[float], cancelled: IsCancelled) -> list[int]:
        """How many views a cull at each of the rising `taus` would keep. Uses `swept` and the graph up.

        Up to its first veto, a cull follows the order of one with no budget. So that part is shared.
        """
        most, done, counts = self.most()[0], 0, []
        state, graph = State.start(swept, self.candidates, _BLOCK), self.graph
        *_, worst = self._cull(state.fork(), graph.fork(), math.inf, most, cancelled).T
        for tau in taus:
            done += len(self._cull(state, graph, math.inf, int(np.sum(worst <= tau)) - done, cancelled))
            further = self._cull(state.fork(), graph.fork(), tau, most - done, cancelled)
            counts.append(self.alive - done - len(further))
        return counts

    def most(self) -> tuple[int, Stop]:
        """How many views may go whatever the budget, and what sets that number."""
        options = self.options
        limits = {
            Stop.MIN_KEYFRAMES if options.keep is None else Stop.KEEP: max(self.alive - options.fewest, 0),
            Stop.MAX_PER_CALL: self.alive + 1 if options.max_per_call is None else options.max_per_call,
            Stop.NO_CANDIDATES: int(self.candidates.sum()),
        }
        stop = min(limits, key=limits.__getitem__)
        return limits[stop], stop

    def _only_the_graph_objects(self, state: State, cancelled: IsCancelled) -> bool:
        """Whether one more view would go if the graph could split. Uses `state` up."""
        if not self.graph.is_cut.any():
            return False
        return len(self._cull(state, self.graph.without_links(), self.options.budget, 1, cancelled)) == 1

    @serial_blas()
    def _cull(
        self, state: State, graph: Covisibility, tau: float, most: int, cancelled: IsCancelled
    ) -> np.ndarray:
        log, objective = np.empty((most, 4)), OBJECTIVES.index(self.options.objective)
        for block in blocks(most, _BLOCK, cancelled):
            state.apply_pending()
            end = block.start + proposals.advance(state, graph, objective, float(tau), log[block])
            if end < block.stop:
                return log[:end]
        return log
