"""The cosines of a live state's alive views to all its views, each computed once."""

import numba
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

    def shrink(self, alive_ids: np.ndarray) -> None:
        """Frees the rows of views that have gone, once they are most of it."""
        if 2 * len(alive_ids) < len(self._row_ids):
            stay = np.isin(self._row_ids, alive_ids)
            self._values, self._row_ids = self._values[stay], self._row_ids[stay]

    def rows(
        self, views: Features, ids: np.ndarray, alive: np.ndarray, columns: np.ndarray, cancelled: IsCancelled
    ) -> np.ndarray:
        """A new (A, len(columns)) array."""
        known = np.isin(ids, self._column_ids[self._valid])
        at_row, at_column = np.full((2, len(ids)), -1)
        at_row[alive & known] = np.flatnonzero(np.isin(self._row_ids, ids[alive & known]))
        at_column[known] = np.flatnonzero(self._valid)
        if known.all():
            return _gather(self._values, at_row[alive], at_column[columns])
        new, old = np.flatnonzero(alive & ~known), np.flatnonzero(alive & known)
        values = of_new = views.take(new).cosines(views, cancelled)
        if len(old):
            values = _gather(self._values, at_row[alive], at_column)
            values[~known[alive]] = of_new
            values[np.ix_(known[alive], new)] = of_new[:, old].T
            history = np.flatnonzero(~alive & ~known)
            values[np.ix_(known[alive], history)] = views.take(history).cosines(views.take(old), cancelled).T
        self._values, self._row_ids, self._column_ids = values, ids[alive], ids
        self._valid = np.ones(len(ids), bool)
        return _gather(values, np.arange(len(values)), columns)


def _gather(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """values[rows][:, columns] in one pass, with 0 where an index is -1."""
    out = np.empty((len(rows), len(columns)))  # NumPy asks for huge pages, and compiled code does not
    _fill(values, rows, columns, out)
    return out


@numba.njit(nogil=True, cache=True)
def _fill(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            out[i, j] = values[row, column] if row >= 0 and column >= 0 else 0.0
