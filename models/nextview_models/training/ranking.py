"""The figures by which validation judges a scorer."""

import numpy as np
from scipy.stats import rankdata


def ranking_figures(predicted: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """Means over the tables of (B, N) arrays."""
    ranks = [rankdata(table, axis=1) - (table.shape[1] + 1) / 2 for table in (predicted, true)]
    scale = np.sqrt((ranks[0] ** 2).sum(1) * (ranks[1] ** 2).sum(1))
    chosen = np.take_along_axis(true, predicted.argmax(1)[:, None], 1)[:, 0]
    return {
        "spearman": float(((ranks[0] * ranks[1]).sum(1) / np.maximum(scale, 1e-9)).mean()),
        "regret": float((true.max(1) - chosen).mean()),
        "mae": float(np.abs(predicted - true).mean()),
    }
