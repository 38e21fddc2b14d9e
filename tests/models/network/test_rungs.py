from dataclasses import replace

import numpy as np
import pytest
import torch

from nextview_models.checkpoint import PACKAGED, load_checkpoint, save_checkpoint
from nextview_models.errors import InvalidInput
from nextview_models.network.config import RUNGS
from nextview_models.network.model import Network
from nextview_models.network.set_context import Relations, SetContext
from nextview_models.network.tokens import TOKEN_WIDTH
from nextview_models.planning.planner import Planner


def shaken(module):
    """Output layers start at zero, which would hide every fault."""
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data = 0.2 * torch.randn_like(parameter)
    return module


@pytest.mark.parametrize("rung", RUNGS)
def test_other_rows_reach_the_policy_only(rung, scenes, ask, tmp_path):
    network = Network(RUNGS[rung])
    network.backbone, _ = load_checkpoint(PACKAGED).network.backbone, shaken(network.heads)
    save_checkpoint(tmp_path / "rung", network, {})
    planner, query = (
        Planner(tmp_path / "rung", "cpu"),
        ask(scenes[0], policy=True, horizon=RUNGS[rung].max_horizon),
    )
    poses = query.world_from_candidates
    whole, part, backward = planner.answer(
        [query, *(replace(query, world_from_candidates=p) for p in (poses[:5], poses[::-1]))]
    )
    assert np.allclose(whole.rri[:5], part.rri, atol=1e-5) and np.allclose(whole.q[:5], part.q, atol=1e-5)
    assert np.allclose(whole.policy_logit, backward.policy_logit[::-1], atol=1e-3)
    assert np.allclose(whole.policy_logit[:5], part.policy_logit, atol=1e-4) == (rung in ("A0", "A1"))
    with pytest.raises(InvalidInput, match="horizon"):
        planner.check(replace(query, horizon=query.horizon + 1))


@pytest.mark.parametrize("rung", ["A2", "A3", "A5"])
def test_masked_rows_do_not_leak_through_set_context(rung):
    context = shaken(SetContext(RUNGS[rung], 48))
    tokens, rri, pose, overlap = (torch.rand(1, 7, *shape) for shape in ([TOKEN_WIDTH], [], [7, 8], [7, 4]))
    alone = context(
        tokens[:, :4], rri[:, :4], rri[:, :4] >= 0, Relations(pose[:, :4, :4], overlap[:, :4, :4])
    )
    for tensor in (tokens, rri, pose, overlap, pose.transpose(1, 2), overlap.transpose(1, 2)):
        tensor[:, 4:] = torch.nan
    assert torch.allclose(context(tokens, rri, rri >= 0, Relations(pose, overlap))[:, :4], alone, atol=1e-5)
