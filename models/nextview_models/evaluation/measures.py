"""How well one table's scores agree with its true values. Both are (N,)."""

import numpy as np
from scipy.stats import kendalltau, rankdata

_TIE = 1e-6


def spearman(scores: np.ndarray, true: np.ndarray) -> float:
    """0 if either side is constant."""
    a, b = (rankdata(values) - (len(values) + 1) / 2 for values in (scores, true))
    return float(a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-9))


def regret(scores: np.ndarray, true: np.ndarray) -> float:
    """The true value that is lost by taking the highest score."""
    return float(true.max() - true[scores.argmax()])


def ranking(scores: np.ndarray, true: np.ndarray) -> dict[str, float]:
    order = np.argsort(-scores, kind="stable")
    is_best = true[order] >= true.max() - _TIE
    return {
        "Spearman": spearman(scores, true),
        "Kendall": float(np.nan_to_num(kendalltau(scores, true).statistic)),
        "top-1 hit": float(is_best[0]),
        "top-3 hit": float(is_best[:3].any()),
        "chosen RRI": float(true[order[0]]),
        "regret": regret(scores, true),
    }


def win(ours: float, theirs: float) -> float:
    """1 if ours is higher, and a half for a tie."""
    return 0.5 if abs(ours - theirs) < _TIE else float(ours > theirs)


def choices(own: np.ndarray, scores: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The share of the table that the (N,) bool `own` marks, and whether it holds each side's best row."""
    return {"offered": own.mean(), "chosen": own[scores.argmax()], "oracle's choice": own[true.argmax()]}
