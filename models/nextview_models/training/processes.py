"""Joining the other processes when torchrun started this one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from nextview_models.planning.transfer import choose_device
from nextview_models.training.loop import is_first_process


@contextmanager
def process_group(device_name: str) -> Iterator[torch.device]:
    """Yields this process's device."""
    device = choose_device(device_name)
    if not distributed.is_torchelastic_launched():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    # The others may wait while the first process generates a whole dataset.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=24))
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def first_then_others(work: Callable[[], None]) -> None:
    """The first process does `work`, and the others wait for it."""
    if is_first_process():
        work()
    if distributed.is_initialized():
        distributed.barrier()
