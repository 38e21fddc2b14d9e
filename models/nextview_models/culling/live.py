"""Keyframes that are added and culled again and again."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from nextview_models.culling import forgetting
from nextview_models.culling.cancellation import IsCancelled, never
from nextview_models.culling.centring import centre_of
from nextview_models.culling.features import Features, Landmarks
from nextview_models.culling.forgetting import Forgotten, load
from nextview_models.culling.greedy import Greedy
from nextview_models.culling.ids import as_ids, distinct_ids, named
from nextview_models.culling.limits import check_size
from nextview_models.culling.live_kernel import LiveKernel, is_few
from nextview_models.culling.one_shot import sweep_features
from nextview_models.culling.options import CullOptions
from nextview_models.culling.report import CullReport, Stop
from nextview_models.culling.threads import serial_blas
from nextview_models.errors import InvalidInput

# After these stops the caller has asked for the views that are left, or will cull more of them next time.
_NO_ARCHIVING = (Stop.KEEP, Stop.MIN_KEYFRAMES, Stop.MAX_PER_CALL)


@dataclass(frozen=True, eq=False)
class _Room:
    """What a cull lets go of."""

    forgotten: Forgotten  # afterwards
    dropped: np.ndarray  # (n,) bool: the history to forget, and the alive views to archive


class LiveKeyframes:
    """Culled views stay as history, and can veto, until the set is full. For one thread at a time.

    A state that is rebuilt from the views, the history, `mean`, `forgotten` and the archived ids answers as
    the original does.
    """

    def __init__(self, centered: bool = False, mean: bytes = b"", forgotten: Forgotten | None = None) -> None:
        """`mean` and `forgotten` are those of the state which is being rebuilt."""
        self._centered, self._mean = centered, mean
        self.forgotten = forgotten or Forgotten()  # a new object whenever a cull changes it
        self._views: Features = Landmarks(())  # while empty, it stands for either kind
        self._ids, self._alive = np.zeros(0, np.int64), np.zeros(0, bool)
        self._archived = np.zeros(0, np.int64)
        self._kernel: LiveKernel | None = None
        self._recent_edits = 0  # since the last cull, or since the kernel caught up

    def __len__(self) -> int:
        """The views held, history included."""
        return len(self._ids)

    @property
    def alive_count(self) -> int:
        """Of the views held."""
        return int(self._alive.sum())

    @property
    def mean(self) -> bytes:
        """Empty until a centred state first culls a view, and fixed from then on."""
        return self._mean

    @property
    def nbytes(self) -> int:
        """What is held between calls."""
        features = int(self._views.sizes().sum()) * self._views.rows[0].itemsize if self._views else 0
        kernel = self._kernel.nbytes if self._kernel else 0
        return features + kernel + len(self._mean) + self._archived.nbytes + self.forgotten.pinned.nbytes

    def add(self, ids: ArrayLike, views: Features, history: ArrayLike = ()) -> None:
        """Appends new views. `history` names those among them that are already culled."""
        new = self._new_ids(ids, len(views))
        alive = np.r_[self._alive, ~named("history", history, new)]
        if len(new):
            self._store(views, self._views.rows + views.rows, alive)
            self._ids, self._alive = np.r_[self._ids, new], alive
            self._recent_edits += len(new)

    def add_archived(self, ids: ArrayLike) -> None:
        """For a state that is being rebuilt."""
        self._archived = np.r_[self._archived, self._new_ids(ids, np.size(ids))]

    def update(self, ids: ArrayLike, views: Features) -> None:
        """Replaces the features of known views, alive or culled. Those no longer held are skipped."""
        changed = distinct_ids(ids, len(views))
        rows = named("ids", self._still_held("ids", changed), self._ids)
        if self._views:
            new = dict(zip(changed.tolist(), views.rows, strict=True))
            self._store(views, tuple(map(new.get, self._ids.tolist(), self._views.rows)), self._alive)
            self._invalidate(rows)

    def remove(self, ids: ArrayLike) -> None:
        """Takes views out altogether: they no longer explain others, and no longer veto."""
        rows = named("ids", self._still_held("ids", ids), self._ids)
        self._archived = self._archived[~np.isin(self._archived, ids)]
        self._drop(rows)

    @serial_blas()
    def unexplained(self, views: Features, cancelled: IsCancelled = never) -> np.ndarray:
        """The variance of each new view given the alive ones, from 0 to 1. Adds nothing."""
        if not self._views:
            return np.ones(len(views))
        self._views.check_like(views)
        return self._current_kernel(self._alive, cancelled).unexplained(
            views, self._views, self._ids, cancelled
        )

    @serial_blas()
    def cull(self, options: CullOptions, cancelled: IsCancelled = never) -> CullReport:
        """If the set is then full, it makes room. The report's `dropped` names the views it let go of."""
        options.check_views(self._views)
        report = self._propose(self._with_pins(options), self._alive, cancelled)
        alive = np.isin(self._ids, report.kept)
        room = self._plan_room(options, report, alive, cancelled)
        report = replace(report, kept=np.r_[self._archived, report.kept], dropped=self._ids[room.dropped])

        # Nothing below can be cancelled, so a call that is changes nothing.
        if (len(report.culled) or room.dropped.any()) and (centre := self._centre()) is not None:
            self._mean = centre.tobytes()
        if not is_few(len(report.culled), self.alive_count):
            self._kernel = None
        self._alive, self.forgotten = alive, room.forgotten
        self._archived = np.r_[self._archived, self._ids[room.dropped & alive]]
        self._drop(room.dropped)
        self._recent_edits = 0
        return report

    def _with_pins(self, options: CullOptions) -> CullOptions:
        """The options, for the views that are held."""
        pinned, protected = self.forgotten.pinned, self._still_held("protected", options.protected)
        # A count overrides the budget that pins serve, but not the links to the archive.
        if options.keep is None or len(self._archived):
            protected = np.r_[protected, pinned[np.isin(pinned, self._ids)]]
        return replace(
            options,
            protected=protected,
            window=None if options.window is None else self._still_held("window", options.window),
            protect_first=options.protect_first and not len(self._archived),
        )

    def _propose(self, options: CullOptions, alive: np.ndarray, cancelled: IsCancelled) -> CullReport:
        """The cull of the views as if `alive` were the alive ones."""
        greedy = Greedy.prepare(options, self._ids, alive)
        if self._views and self._centre_is_fixed and is_few(self._recent_edits, greedy.alive):
            return self._current_kernel(alive, cancelled).cull(greedy, self._views, cancelled)
        # A new sweep is needed anyway, and one that is not kept takes a third of the memory.
        self._kernel = None
        greedy, swept = sweep_features(self._views, greedy, self._centre(), cancelled)
        return greedy.run(swept, cancelled)

    def _plan_room(
        self, options: CullOptions, report: CullReport, alive: np.ndarray, cancelled: IsCancelled
    ) -> _Room:
        forgotten, sizes = self.forgotten.given(report.kept, len(self._archived)), self._views.sizes()
        total_loss = options.objective == "total-loss"
        most_alive = forgetting.MOST_ALIVE_FOR_TOTAL_LOSS if total_loss else forgetting.MOST_ALIVE
        archives = load(sizes[alive]) > most_alive and report.stop not in _NO_ARCHIVING
        if not archives and load(sizes) <= 1:
            return _Room(forgotten, np.zeros(len(self), bool))

        dropped = ~alive
        if dropped.any() and options.keep is not None:
            forgotten = forgotten.with_culled(self._ids[dropped], (), forgetting.NO_PROMISE)
        elif dropped.any():
            # Pin only what a cull with no limit but the budget would keep, so that the rest may still go.
            unlimited = CullOptions(
                options.tau,
                min_keyframes=0,
                protect_first=False,
                protect_last=0,
                protected=forgotten.pinned,
                min_shared=0,
            )
            needed = self._propose(unlimited, alive, cancelled)
            forgotten = forgotten.with_culled(self._ids[dropped], needed.kept, needed.worst_unexplained)
        if archives:
            oldest, others = np.split(np.flatnonzero(alive), [forgetting.oldest_to_archive(sizes[alive])])
            linked = forgetting.covisible(
                self._views.take(others), self._views.take(oldest), options.min_shared
            )
            forgotten = forgotten.with_archived(self._ids[oldest], self._ids[others[linked]])
            dropped[oldest] = True
        return _Room(forgotten, dropped)

    def _current_kernel(self, alive: np.ndarray, cancelled: IsCancelled) -> LiveKernel:
        kernel, self._kernel = self._kernel or LiveKernel(self._centre()), None  # lost if `follow` raises
        kernel.follow(self._views, self._ids, alive, cancelled)
        self._kernel, self._recent_edits = kernel, 0
        return kernel

    @property
    def _centre_is_fixed(self) -> bool:
        return bool(self._mean) or not self._centered

    def _centre(self) -> np.ndarray | None:
        if not (self._centered and self._views):
            return None
        return np.frombuffer(self._mean, self._views.mean_dtype) if self._mean else centre_of(self._views)

    def _new_ids(self, ids: ArrayLike, count: int) -> np.ndarray:
        new = distinct_ids(ids, count)
        if (repeated := new[np.isin(new, np.r_[self._archived, self._ids])]).size:
            raise InvalidInput(f"ids: duplicate id {repeated[0]}; use update to change a keyframe")
        return new

    def _still_held(self, field: str, ids: ArrayLike) -> np.ndarray:
        """Leaves out the views that the set has let go of, which a caller may still name."""
        ids = as_ids(field, ids)
        let_go = self.forgotten.could_be(ids) | np.isin(ids, self._archived)
        return ids[~let_go | np.isin(ids, self._ids)]

    def _store(self, given: Features, rows: tuple[np.ndarray, ...], alive: np.ndarray) -> None:
        if self._views:
            self._views.check_like(given)
        elif self._mean:
            given.check_mean(self._mean)
        views = type(given)(rows)
        sizes = views.sizes()
        check_size(given.field, alive.sum(), sizes[alive].sum(), "alive views")
        check_size(given.field, (~alive).sum(), sizes[~alive].sum(), "culled views")
        self._views = views
        if not self._centre_is_fixed:
            self._kernel = None

    def _drop(self, rows: np.ndarray) -> None:
        if rows.any():
            self._invalidate(rows)
            self._ids, self._alive = self._ids[~rows], self._alive[~rows]
            self._views = self._views.take(np.flatnonzero(~rows)) or Landmarks(())
            if not (self._views and self._centre_is_fixed):
                self._kernel = None

    def _invalidate(self, rows: np.ndarray) -> None:
        self._recent_edits += int(rows.sum())
        if self._kernel:
            self._kernel.invalidate(self._ids[rows])
