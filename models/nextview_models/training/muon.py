"""The Muon optimiser, in the weights' own precision.

torch's orthogonalises in bfloat16, which takes a CPU without such instructions longer than a whole step.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

# The quintic Newton-Schulz iteration, as in torch.optim.Muon.
_COEFFICIENTS, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
_ADAMW_RMS = 0.2  # updates are scaled to this, so that one learning rate suits both optimisers


class Muon(torch.optim.Optimizer):
    """For matrices: each step follows the nearest orthogonal matrix to the Nesterov momentum."""

    def __init__(self, matrices: Iterable[dict], weight_decay: float, momentum: float = 0.95) -> None:
        super().__init__(matrices, {"lr": 1e-3, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
                average = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                average.lerp_(matrix.grad, 1 - group["momentum"])
                update = _orthogonalised(matrix.grad.lerp(average, group["momentum"]))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * _ADAMW_RMS * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    (a, b, c), x = _COEFFICIENTS, matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
