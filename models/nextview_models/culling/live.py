"""Keyframes that are added and culled again and again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nextview_models.culling.cancellation import IsCancelled, never
from nextview_models.culling.centring import Centring, centre_of
from nextview_models.culling.cosine_cache import CosineCache
from nextview_models.culling.features import Features
from nextview_models.culling.greedy import Greedy
from nextview_models.culling.ids import distinct_ids, named
from nextview_models.culling.limits import check_size
from nextview_models.culling.options import CullOptions
from nextview_models.culling.report import CullReport
from nextview_models.culling.resume import can_resume, resume
from nextview_models.culling.sweep import sweep
from nextview_models.culling.threads import serial_blas
from nextview_models.errors import InvalidInput

_RESUMES_IN_A_ROW = 100  # then a whole sweep, so that rounding cannot pile up


@dataclass(frozen=True, eq=False)
class _Explainers:
    """What the insertion test needs of the alive views. It lasts until they change."""

    views: Features
    inverse: np.ndarray  # (A, A) M
    centre: np.ndarray | None
    centring: Centring | None


class LiveKeyframes:
    """Culled views stay as history, and can veto, until they are removed. For one thread at a time.

    All else follows from the views, the history and the mean, so a rebuilt state answers as the original.
    """

    def __init__(self, centered: bool = False, mean: bytes = b"") -> None:
        """`mean` is that of the state which is being rebuilt."""
        self._centered, self._mean = centered, mean
        self._ids, self._alive = np.zeros(0, np.int64), np.zeros(0, bool)
        self._diagonal = np.zeros(0)  # as the last cull left it; NaN where that no longer holds
        self._resumed = 0
        self._views: Features | None = None
        self._cosines = CosineCache()
        self._explainers: _Explainers | None = None

    def __len__(self) -> int:
        """Views, history included."""
        return len(self._ids)

    @property
    def alive_count(self) -> int:
        return int(self._alive.sum())

    @property
    def mean(self) -> bytes:
        """Empty until a centred state first culls a view, and fixed from then on."""
        return self._mean

    @property
    def nbytes(self) -> int:
        """What is held between calls."""
        features = sum(map(len, self._views.rows)) * self._views.rows[0].itemsize if self._views else 0
        inverse = self._explainers.inverse.nbytes if self._explainers else 0
        return features + inverse + self._cosines.nbytes + len(self._mean)

    def add(self, ids: ArrayLike, views: Features, history: ArrayLike = ()) -> None:
        """Appends new views. `history` names those among them that are already culled."""
        new = distinct_ids(ids, len(views))
        alive = ~named("history", history, new)
        if (repeated := new[np.isin(new, self._ids)]).size:
            raise InvalidInput(f"ids: duplicate id {repeated[0]}; use update to change a keyframe")
        if len(new):
            self._store(views, (self._views.rows if self._views else ()) + views.rows)
            self._ids, self._alive = np.r_[self._ids, new], np.r_[self._alive, alive]
            self._diagonal = np.r_[self._diagonal, np.full(len(new), np.nan)]

    def update(self, ids: ArrayLike, views: Features) -> None:
        """Replaces the features of known views, alive or culled."""
        changed = distinct_ids(ids, len(views))
        rows = named("ids", changed, self._ids)
        if self._views:
            new = dict(zip(changed.tolist(), views.rows, strict=True))
            self._store(views, tuple(map(new.get, self._ids.tolist(), self._views.rows)))
            self._forget(rows)

    def remove(self, ids: ArrayLike) -> None:
        """Forgets views altogether: they no longer explain others, and no longer veto."""
        rows = named("ids", ids, self._ids)
        if self._views:
            self._forget(rows)
            stay = np.flatnonzero(~rows)
            self._views, self._explainers = self._views.take(stay), None
            self._ids, self._alive, self._diagonal = self._ids[stay], self._alive[stay], self._diagonal[stay]
            self._cosines.shrink(self._ids[self._alive])

    @serial_blas()
    def unexplained(self, views: Features, cancelled: IsCancelled = never) -> np.ndarray:
        """The variance of each new view given the alive ones, from 0 to 1. Adds nothing."""
        if not self._views:
            return np.ones(len(views))
        self._views.check_like(views)
        alive = self._explainers = self._explainers or self._explain(self._views, cancelled)
        shared = views.cosines(alive.views, cancelled)
        if alive.centre is not None and alive.centring is not None:
            Centring.of_features(views, alive.centre).apply(shared, alive.centring)
        return np.clip(1 - np.einsum("fa,fa->f", shared @ alive.inverse, shared), 0, 1)

    @serial_blas()
    def cull(self, options: CullOptions, cancelled: IsCancelled = never) -> CullReport:
        greedy = Greedy.prepare(options, self._ids, self._alive)
        rows, centre = np.zeros((0, 0)), None
        if self._views:
            rows = self._cosines.rows(self._views, self._ids, self._alive, greedy.order, cancelled)
            if (centre := self._centre(self._views)) is not None:
                centring = Centring.of_features(self._views, centre)[greedy.order]
                centring[: greedy.alive].apply(rows, centring)
        before = self._diagonal[greedy.order]
        resumes = self._resumed < _RESUMES_IN_A_ROW and can_resume(before, greedy.alive)
        swept = resume(rows, before, options.budget, cancelled) if resumes else sweep(rows, cancelled)
        report = greedy.run(swept, cancelled)
        if len(report.culled):
            self._alive, self._explainers = np.isin(self._ids, report.kept), None
            self._mean = b"" if centre is None else centre.tobytes()
            self._cosines.shrink(report.kept)
        self._resumed = self._resumed + 1 if resumes else 0
        if self._mean or not self._centered:
            self._diagonal[greedy.order] = swept.diagonal
        return report

    def _forget(self, rows: np.ndarray) -> None:
        self._cosines.forget(self._ids[rows])
        explained_others = (self._diagonal[rows] < 0).any()
        self._diagonal[slice(None) if explained_others else rows] = np.nan

    def _store(self, given: Features, rows: tuple[np.ndarray, ...]) -> None:
        if self._views:
            self._views.check_like(given)
        elif self._mean:
            given.check_mean(self._mean)
        check_size(given.field, len(rows), sum(map(len, rows)))
        self._views, self._explainers = type(given)(rows), None

    def _centre(self, views: Features) -> np.ndarray | None:
        if not self._centered:
            return None
        return np.frombuffer(self._mean, views.mean_dtype) if self._mean else centre_of(views)

    def _explain(self, views: Features, cancelled: IsCancelled) -> _Explainers:
        order = np.flatnonzero(self._alive)
        rows = self._cosines.rows(views, self._ids, self._alive, order, cancelled)
        alive, centre, centring = views.take(order), self._centre(views), None
        if centre is not None:
            centring = Centring.of_features(alive, centre)
            centring.apply(rows, centring)
        return _Explainers(alive, sweep(rows, cancelled).inverse(), centre, centring)
