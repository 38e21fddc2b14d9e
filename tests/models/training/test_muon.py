import pytest
import torch

from nextview_models.training.muon import Muon


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_steps_match_torchs_own_to_its_precision(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    optimizers = (
        Muon([{"params": [ours]}], weight_decay=0.05),
        torch.optim.Muon([theirs], weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(4):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()
