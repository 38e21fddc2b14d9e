"""The cosines of a live state's alive views to all its views, each computed once."""

import numpy as np

from nextview_models.culling.cancellation import IsCancelled
from nextview_models.culling.features import Features


class CosineCache:
    """Views keep their order, and none comes back to life, so what is known is found again by masks."""

    def __init__(self) -> None:
        self._values = np.zeros((0, 0))
        self._row_ids = self._column_ids = np.zeros(0, np.int64)
        self._valid = np.zeros(0, bool)  # by column

    @property
    def nbytes(self) -> int:
        return self._values.nbytes

    def forget(self, ids: np.ndarray) -> None:
        self._valid &= ~np.isin(self._column_ids, ids)

    def rows(
        self, views: Features, ids: np.ndarray, alive: np.ndarray, columns: np.ndarray, cancelled: IsCancelled
    ) -> np.ndarray:
        """A new (A, len(columns)) array."""
        known = np.isin(ids, self._column_ids[self._valid])
        old, new = np.flatnonzero(alive & known), np.flatnonzero(alive & ~known)
        values = np.empty((len(old) + len(new), len(ids)))
        values[~known[alive]] = views.take(new).cosines(views, cancelled)
        cached = self._values[np.isin(self._row_ids, ids[old])][:, self._valid]
        values[np.ix_(known[alive], known)] = cached
        added = views.take(np.flatnonzero(~known))
        values[np.ix_(known[alive], ~known)] = added.cosines(views.take(old), cancelled).T
        self._values, self._row_ids, self._column_ids = values, ids[alive], ids
        self._valid = np.ones(len(ids), bool)
        return values.take(columns, axis=1)
