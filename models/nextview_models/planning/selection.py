"""Choosing rows from their predicted gain at each anchor, an (n, K) array."""

import numpy as np


def good_together(gain: np.ndarray, first: int, count: int) -> list[int]:
    """After `first`, each row adds the most to the best gain so far at every anchor. A copy adds nothing."""
    chosen, covered = [first], gain[first].copy()
    while len(chosen) < min(count, len(gain)):
        added = np.maximum(gain, covered).sum(1) - covered.sum()
        # Once nothing adds anything, rows that are unlike the chosen ones still come before copies.
        if added.max() < 1e-4:
            added = -(unit_rows(gain) @ unit_rows(gain[chosen]).T).max(1)
        added[chosen] = -np.inf
        chosen.append(int(added.argmax()))
        np.maximum(covered, gain[chosen[-1]], out=covered)
    return chosen


def unit_rows(gain: np.ndarray) -> np.ndarray:
    return gain / (np.linalg.norm(gain, axis=1, keepdims=True) + 1e-9)
