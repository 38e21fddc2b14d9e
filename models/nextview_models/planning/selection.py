"""Choosing rows from their predicted gain at each anchor, an (n, K) array."""

import numpy as np


def good_together(gain: np.ndarray, first: int, count: int) -> list[int]:
    """After `first`, each row adds the most to the best gain so far at every anchor. A copy adds nothing."""
    chosen, covered = [first], gain[first].copy()
    count, rows = min(count, len(gain)), np.arange(len(gain))
    while len(chosen) < count:
        added = np.maximum(gain[rows] - covered, 0).sum(1)
        # What a row adds only falls, so one that adds nothing now is out for good.
        useful = added >= 1e-4
        if not useful.any():
            return _unlike(gain, chosen, count)
        chosen.append(int(rows[added.argmax()]))
        np.maximum(covered, gain[chosen[-1]], out=covered)
        rows = rows[useful]
    return chosen


def _unlike(gain: np.ndarray, chosen: list[int], count: int) -> list[int]:
    """Fills `chosen` up, so that rows that are unlike it still come before copies."""
    unit = unit_rows(gain)
    likeness = (unit @ unit[chosen].T).max(1)
    while len(chosen) < count:
        likeness[chosen] = np.inf
        chosen.append(int(likeness.argmin()))
        np.maximum(likeness, unit @ unit[chosen[-1]], out=likeness)
    return chosen


def unit_rows(gain: np.ndarray) -> np.ndarray:
    return gain / (np.linalg.norm(gain, axis=1, keepdims=True) + 1e-9)
