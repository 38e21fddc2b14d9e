from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from nextview_models.checkpoint import PACKAGED, load_checkpoint
from nextview_models.errors import InvalidInput
from nextview_models.network.table import pack_rows, pack_settings
from nextview_models.planning.passes import Job, run_tiles
from nextview_models.planning.planner import Planner
from nextview_models.planning.states import States


class Devices(TorchFunctionMode):
    """Lists the calls whose result is a tensor on the CPU."""

    def __init__(self):
        super().__init__()
        self.on_cpu = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result.is_cpu:
            self.on_cpu.append(function)
        return result


def test_a_pass_makes_no_tensor_off_its_device_and_reads_no_value(scenes, ask):
    # A meta tensor has no values, so anything that would wait for a GPU raises here.
    meta, query = torch.device("meta"), ask(scenes[0], horizon=4)
    network = load_checkpoint(PACKAGED).network.to(meta)
    states = States(network, meta, 0)
    with torch.inference_mode(), Devices() as seen:
        entry = states.entry(query)
        settings = pack_settings(entry.map.lattice, query.camera, query.world_from_current, 4)
        poses = pack_rows(entry.map, query.camera, entry.map.lattice.poses(query.world_from_candidates))
        job = Job(entry.state, settings, poses, states.plans(query, entry, settings), with_gain=True)
        result = run_tiles(network, meta, [(job, 0), (job, 32)], 32)
    assert len(result) == 2 and result.is_meta
    assert not seen.on_cpu


def test_a_missing_device_is_named():
    with pytest.raises(InvalidInput, match="cuda:99"):
        Planner(device="cuda:99")


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu_and_with_itself(scenes, ask, planner):
    on_gpu = Planner(device="cuda")
    queries = [
        ask(s, horizon=1 + i % 5, max_step_m=3 * s.size_m, policy=True, top_k=3) for i, s in enumerate(scenes)
    ]
    for query, expected, batched in zip(
        queries, planner.answer(queries), on_gpu.answer(queries), strict=True
    ):
        assert np.allclose(batched.q, expected.q, atol=0.01, equal_nan=True)
        assert np.allclose(batched.q, on_gpu.answer([replace(query)])[0].q, atol=1e-4, equal_nan=True)
