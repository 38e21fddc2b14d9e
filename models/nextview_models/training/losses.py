"""Losses over (B, N) tables. A row outside `valid` takes no part, whatever it holds."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / weight.sum().clamp(min=1e-9)


def _cleaned(valid: Tensor, *tables: Tensor) -> list[Tensor]:
    return [torch.where(valid, table, 0) for table in tables]


def _differences(table: Tensor) -> Tensor:
    return table[:, :, None] - table[:, None]


def regression(predicted: Tensor, true: Tensor, valid: Tensor) -> Tensor:
    """Squared error, so that the prediction is an expected value."""
    predicted, true = _cleaned(valid, predicted, true)
    return _mean((predicted - true) ** 2, valid)


def pinball(predicted: Tensor, true: Tensor, quantile: float, valid: Tensor) -> Tensor:
    """Least when `predicted` is that quantile of `true`."""
    predicted, true = _cleaned(valid, predicted, true)
    return _mean(torch.maximum(quantile * (true - predicted), (quantile - 1) * (true - predicted)), valid)


def coral(logits: Tensor, true: Tensor, thresholds: Tensor, valid: Tensor) -> Tensor:
    """Ordinal loss: logits (B, N, T) say whether the true value is above each threshold (T,)."""
    above = (true[..., None] > thresholds).float()
    loss = F.binary_cross_entropy_with_logits(
        torch.where(valid[..., None], logits, 0), above, reduction="none"
    )
    return _mean(loss.mean(-1), valid)


def pairwise(predicted: Tensor, true: Tensor, valid: Tensor, temperature: float = 0.07) -> Tensor:
    """The mean of log(1 + exp(-(p_i - p_j) / temperature)) over valid pairs in which i is truly better."""
    predicted, true = _cleaned(valid, predicted, true)
    better = (_differences(true) > 0) & valid[:, :, None] & valid[:, None]
    return _mean(F.softplus(-_differences(predicted) / temperature), better)


def listwise(predicted: Tensor, true: Tensor, valid: Tensor, temperature: float = 0.07) -> Tensor:
    """KL(softmax(true / temperature) || softmax(predicted / temperature)), averaged over tables."""
    guess, truth = (
        torch.where(valid, table / temperature, -1e9).log_softmax(1) for table in (predicted, true)
    )
    return _mean((truth.exp() * (truth - guess)).sum(1), valid.any(1))


def smoothness(
    predicted: Tensor, twist_norm: Tensor, overlap: Tensor, valid: Tensor, sigma: float = 0.3
) -> Tensor:
    """Squared differences between nearby poses, only within one visibility regime.

    `twist_norm` and `overlap` are (B, N, N). Two views share a regime when their supports overlap by 0.9.
    """
    (predicted,) = _cleaned(valid, predicted)
    others = ~torch.eye(valid.shape[1], dtype=torch.bool, device=valid.device)
    same_regime = (overlap > 0.9) & valid[:, :, None] & valid[:, None] & others
    weight = torch.where(same_regime, torch.exp(-0.5 * (twist_norm / sigma) ** 2) * overlap, 0)
    return (weight * _differences(predicted) ** 2).sum() / valid.sum().clamp(min=1)


def weighted_sum(terms: Mapping[str, Tensor], weights: Mapping[str, float]) -> Tensor:
    return torch.stack([weights[name] * term for name, term in terms.items()]).sum()
