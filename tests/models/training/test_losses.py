import pytest
import torch

from nextview_models.training import losses
from nextview_models.training.head_losses import double_q_target

THRESHOLDS = torch.tensor([0.3, 0.6])
LOSSES = {
    "regression": losses.regression,
    "pinball": lambda p, t, v: losses.pinball(p, t, 0.9, v),
    "coral": lambda p, t, v: losses.coral(20 * (p[..., None] - THRESHOLDS), t, THRESHOLDS, v),
    "pairwise": losses.pairwise,
    "listwise": losses.listwise,
}


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_masked_rows_take_no_part_and_the_truth_scores_best(loss):
    predicted, true = torch.rand(2, 3, 9, generator=torch.Generator().manual_seed(0))
    valid = (torch.arange(9) < 6).expand(3, -1)
    poisoned = torch.where(valid, predicted, torch.nan).requires_grad_()
    value = loss(poisoned, torch.where(valid, true, torch.nan), valid)
    value.backward()
    assert torch.allclose(value, loss(predicted[:, :6], true[:, :6], valid[:, :6]))
    assert poisoned.grad.isfinite().all() and not poisoned.grad[~valid].any()
    assert loss(true, true, valid) < value
    assert loss(predicted, true, torch.zeros_like(valid)) == 0


def test_smoothness_stops_at_a_change_of_visibility():
    predicted, valid, near = (
        torch.tensor([[0.1, 0.9]]),
        torch.ones(1, 2, dtype=torch.bool),
        torch.zeros(1, 2, 2),
    )
    assert losses.smoothness(predicted, near, near + 1, valid) == pytest.approx(0.64)
    assert losses.smoothness(predicted, near, near + 0.5, valid) == 0
    assert losses.smoothness(predicted, near + 3, near + 1, valid) < 1e-9
    assert losses.smoothness(predicted, near, near + 1, torch.tensor([[True, False]])) == 0


def test_double_q_picks_with_one_head_values_with_the_other_and_obeys_the_mask():
    online, lagged = torch.tensor([[0.9, 0.5, 0.2]] * 2), torch.tensor([[0.7, 0.4, 0.8]] * 2)
    moves = torch.tensor([[False, True, True], [False, False, False]])
    target = double_q_target(torch.tensor(0.5), torch.tensor(0.9), online, lagged, moves)
    assert target.tolist() == pytest.approx([0.5 + 0.9 * 0.5 * 0.4, 0.5])
