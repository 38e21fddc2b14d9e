"""One cull of views that are all given at once."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from nextview_models.culling.cancellation import IsCancelled, never
from nextview_models.culling.centring import Centring, centre_of
from nextview_models.culling.features import Features, Landmarks
from nextview_models.culling.greedy import Greedy
from nextview_models.culling.ids import distinct_ids, named
from nextview_models.culling.matrix import Matrix
from nextview_models.culling.options import CullOptions
from nextview_models.culling.repair import EXACT_UP_TO, mend_spectrum
from nextview_models.culling.report import CullReport
from nextview_models.culling.sweep import JITTER, Indefinite, Swept, sweep


def cull(
    views: Matrix | Features,
    options: CullOptions,
    *,
    ids: ArrayLike | None = None,
    history: ArrayLike = (),
    centered: bool = False,
    cancelled: IsCancelled = never,
) -> CullReport:
    """Views are oldest first, `ids` default to row numbers, and `history` names those culled before."""
    greedy = _prepare(views, options, ids, history)
    greedy, swept, repairs = _sweep(views, greedy, centered, cancelled)
    return greedy.run(swept, cancelled, repairs)


def kept_against_tau(
    views: Matrix | Features,
    options: CullOptions,
    taus: Sequence[float],
    *,
    history: ArrayLike = (),
    centered: bool = False,
) -> list[int]:
    """How many views `cull` keeps at each of the rising `taus`, for about the cost of two culls."""
    greedy = _prepare(views, replace(options, keep=None), None, history)
    greedy, swept, _ = _sweep(views, greedy, centered, never)
    return greedy.survivors(swept, taus, never)


def sweep_features(
    views: Features, greedy: Greedy, centre: np.ndarray | None, cancelled: IsCancelled
) -> tuple[Greedy, Swept]:
    """The swept kernel, and the request with what landmarks add to it."""
    rows = views.take(greedy.order[: greedy.alive]).cosines(views.take(greedy.order), cancelled, upper=True)
    if isinstance(views, Landmarks):
        greedy = greedy.with_landmarks(views, rows, np.arange(greedy.alive))
    if centre is not None:
        centring = Centring.of_features(views, centre)[greedy.order]
        centring[: greedy.alive].apply(rows, centring)
    return greedy, sweep(rows, cancelled)


def _prepare(
    views: Matrix | Features, options: CullOptions, ids: ArrayLike | None, history: ArrayLike
) -> Greedy:
    options.check_views(views)
    ids = np.arange(len(views)) if ids is None else distinct_ids(ids, len(views))
    return Greedy.prepare(options, ids, ~named("history", history, ids))


def _sweep(
    views: Matrix | Features, greedy: Greedy, centered: bool, cancelled: IsCancelled
) -> tuple[Greedy, Swept, list[str]]:
    centered = centered and len(views) > 1
    if isinstance(views, Matrix):
        return greedy, *_sweep_matrix(views, greedy, centered, cancelled)
    return *sweep_features(views, greedy, centre_of(views) if centered else None, cancelled), []


def _sweep_matrix(
    matrix: Matrix, greedy: Greedy, centered: bool, cancelled: IsCancelled
) -> tuple[Swept, list[str]]:
    """Tries the cheapest repair first. A sweep spoils its kernel, which is built again and not copied."""

    def attempt(jitter: float, mend: bool = False) -> tuple[Swept, list[str]]:
        kernel, repairs = matrix.similarities(greedy.order)
        if mend:
            repairs.append(mend_spectrum(kernel, cancelled))
        if jitter > JITTER:
            repairs.append(f"added {jitter:g} to the diagonal, as it was slightly indefinite")
        if centered:
            centring = Centring.of_kernel(kernel)
            centring.apply(kernel, centring)
        return sweep(kernel[: greedy.alive], cancelled, jitter), repairs

    for jitter in (JITTER, 1e-4) if len(matrix) <= EXACT_UP_TO else (JITTER, 1e-4, 1e-2):
        with contextlib.suppress(Indefinite):
            return attempt(jitter)
    return attempt(JITTER, mend=True)
