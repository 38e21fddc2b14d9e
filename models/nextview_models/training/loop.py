"""A resumable optimisation loop, alone or under torchrun."""

import copy
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor, distributed, nn
from torch.utils.tensorboard import SummaryWriter

from nextview_models.errors import InvalidInput
from nextview_models.storage import write_whole
from nextview_models.training.muon import Muon

_WARMUP_STEPS, _DECAY_SHARE = 60, 0.4
_SAVE_EVERY_S, _LOG_EVERY = 60, 25


@dataclass(frozen=True)
class Stage:
    """One thing to fit. Its state is kept in `folder`, in a file of its name."""

    name: str
    folder: Path
    steps: int
    learning_rate: float
    validate_every: int = 1000
    adam_boost: float = 1.0  # how much faster biases and thin layers learn than the matrices
    boosts: Mapping[str, float] = field(default_factory=dict)  # the same, for the modules of these names


def is_first_process() -> bool:
    return not distributed.is_initialized() or distributed.get_rank() == 0


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Gradients of unlikely cells underflow, and a CPU is very slow on such numbers.

    It must not outlast the fit: with it, SciPy's k-d tree recurses for ever on coordinates of exactly 0.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_flushing_denormals()
def fit(
    stage: Stage,
    objective: nn.Module,
    batches: Callable[[int], Iterator[Sequence[Any]]],
    validate: Callable[[], dict[str, float]],
    on_step: Callable[[int], None],
    shared: bool = False,
) -> None:
    """Minimises `objective(*batch)["loss"]`, and leaves a running average of the weights in `objective`.

    `batches(step)` gives the batches from that step on. With `shared`, torchrun's processes fit together.
    """
    optimizers, average = _optimizers(objective, stage), copy.deepcopy(objective).requires_grad_(False)
    path = stage.folder / f"{stage.name}.state"
    step = _restore(path, objective, average, optimizers) if path.exists() else 0
    if step > stage.steps:
        raise InvalidInput(f"{path} has had {step} steps: ask for at least that many, or choose a new folder")
    model = nn.parallel.DistributedDataParallel(objective) if shared else objective
    log = (
        SummaryWriter(stage.folder / "logs" / stage.name, purge_step=step + 1) if is_first_process() else None
    )
    saved_at, source, recent = time.monotonic(), batches(step), []
    on_step(step)
    while step < stage.steps:
        terms = model(*next(source))
        terms["loss"].backward()
        step += 1
        rate = min(step / _WARMUP_STEPS, 1, (stage.steps + 1 - step) / (_DECAY_SHARE * stage.steps))
        if nn.utils.clip_grad_norm_(objective.parameters(), 2.0).isfinite():
            for optimizer in optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = rate * group["boost"] * stage.learning_rate
                optimizer.step()
        objective.zero_grad()
        with torch.no_grad():
            for mean, parameter in zip(average.parameters(), objective.parameters(), strict=True):
                mean.lerp_(parameter, max(10 / (step + 9), 0.004))
        recent.append(torch.stack(list(terms.values())).detach())
        if step % _LOG_EVERY == 0 or step == stage.steps:
            _write(log, "training", dict(zip(terms, torch.stack(recent).mean(0).tolist(), strict=True)), step)
            recent = []
        if log and (step % stage.validate_every == 0 or step == stage.steps):
            _swap(objective, average)
            _write(log, "validation", validate(), step)
            _swap(objective, average)
        if log and (time.monotonic() - saved_at > _SAVE_EVERY_S or step == stage.steps):
            write_whole(path, _snapshot(step, objective, average, optimizers))
            saved_at = time.monotonic()
        on_step(step)
    _swap(objective, average)
    if log:
        log.close()


def _optimizers(module: nn.Module, stage: Stage) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, where it learns much more from each state, and AdamW for the rest."""
    matrices: list[dict[str, Any]] = []
    others: list[dict[str, Any]] = []
    for name, parameter in module.named_parameters():
        boost = next((stage.boosts[part] for part in name.split(".") if part in stage.boosts), 1.0)
        if parameter.requires_grad and parameter.ndim == 2 and min(parameter.shape) >= 16:
            matrices.append({"params": [parameter], "boost": boost})
        elif parameter.requires_grad:
            others.append({"params": [parameter], "boost": boost * stage.adam_boost})
    return [Muon(matrices, weight_decay=0.05), torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)]


def _write(log: SummaryWriter | None, group: str, figures: dict[str, float], step: int) -> None:
    if log:
        for name, value in figures.items():
            log.add_scalar(f"{group}/{name}", value, step)
        log.flush()


def _swap(first: nn.Module, second: nn.Module) -> None:
    with torch.no_grad():
        for a, b in zip(first.parameters(), second.parameters(), strict=True):
            held = a.clone()
            a.copy_(b)
            b.copy_(held)


def _snapshot(
    step: int, model: nn.Module, average: nn.Module, optimizers: Sequence[torch.optim.Optimizer]
) -> bytes:
    tensors = {
        "step": torch.tensor(step),
        **model.state_dict(prefix="model/"),
        **average.state_dict(prefix="average/"),
    }
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer{number}/{index}/{name}": value for name, value in state.items()}
    return save({name: tensor.contiguous() for name, tensor in tensors.items()})


def _restore(
    path: Path, model: nn.Module, average: nn.Module, optimizers: Sequence[torch.optim.Optimizer]
) -> int:
    tensors = load_file(path)

    def under(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}

    model.load_state_dict(under("model/"))
    average.load_state_dict(under("average/"))
    for number, optimizer in enumerate(optimizers):
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in under(f"optimizer{number}/").items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return int(tensors["step"])
