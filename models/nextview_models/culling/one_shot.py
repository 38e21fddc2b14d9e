"""One cull of views that are all given at once."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from nextview_models.culling.cancellation import IsCancelled, never
from nextview_models.culling.centring import Centring, centre_of
from nextview_models.culling.features import Features
from nextview_models.culling.greedy import Greedy
from nextview_models.culling.ids import distinct_ids, named
from nextview_models.culling.matrix import Matrix
from nextview_models.culling.options import CullOptions
from nextview_models.culling.repair import clip_spectrum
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
    ids = np.arange(len(views)) if ids is None else distinct_ids(ids, len(views))
    greedy = Greedy.prepare(options, ids, ~named("history", history, ids))
    centered = centered and len(views) > 1
    if isinstance(views, Matrix):
        swept, repairs = _sweep_matrix(views, greedy, centered, cancelled)
        return greedy.run(swept, cancelled, repairs)
    rows = views.take(greedy.order[: greedy.alive]).cosines(views.take(greedy.order), cancelled)
    if centered:
        centring = Centring.of_features(views, centre_of(views))[greedy.order]
        centring[: greedy.alive].apply(rows, centring)
    return greedy.run(sweep(rows, cancelled), cancelled)


def _sweep_matrix(
    matrix: Matrix, greedy: Greedy, centered: bool, cancelled: IsCancelled
) -> tuple[Swept, list[str]]:
    def attempt(kernel: np.ndarray, jitter: float) -> Swept:
        if centered:
            centring = Centring.of_kernel(kernel)
            centring.apply(kernel, centring)
        return sweep(kernel[: greedy.alive], cancelled, jitter)

    kernel, repairs = matrix.similarities(greedy.order)
    with contextlib.suppress(Indefinite):
        return attempt(kernel, JITTER), repairs
    kernel, repair = clip_spectrum(matrix.similarities(greedy.order)[0])
    return attempt(kernel, JITTER), [*repairs, repair]
