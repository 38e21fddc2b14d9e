"""The caller's own ids, and the rows that they name."""

import numpy as np
from numpy.typing import ArrayLike

from nextview_models.errors import InvalidInput


def as_ids(field: str, values: ArrayLike) -> np.ndarray:
    ids = np.asarray(values)
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise InvalidInput(f"{field}: expected a list of integer ids, got {ids.dtype} of shape {ids.shape}")
    return ids.astype(np.int64)


def distinct_ids(values: ArrayLike, views: int) -> np.ndarray:
    """One id for each of `views` views."""
    ids = as_ids("ids", values)
    if len(ids) != views:
        raise InvalidInput(f"ids: {len(ids)} ids for {views} views")
    unique, counts = np.unique(ids, return_counts=True)
    if len(unique) < views:
        raise InvalidInput(f"ids: duplicate id {unique[counts > 1][0]}")
    return ids


def rows_of(wanted: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is among the distinct `ids`, which must hold them all."""
    order = np.argsort(ids)
    return order[np.searchsorted(ids[order], wanted)]


def named(field: str, values: ArrayLike, ids: np.ndarray) -> np.ndarray:
    """A mask over `ids`: those among `values`, all of which must be known."""
    wanted = as_ids(field, values)
    if not len(wanted):
        return np.zeros(len(ids), bool)
    unknown = wanted[~np.isin(wanted, ids)]
    if len(unknown):
        raise InvalidInput(f"{field}: unknown id {unknown[0]}")
    return np.isin(ids, wanted)
