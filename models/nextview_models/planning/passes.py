"""Runs many tables through the network together.

Tables are cut into tiles of one padded length, so that a pass has one of a few fixed shapes. It makes one
transfer to the device and one back, and does not wait for the device in between.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nextview_models.network.lookahead import Plans
from nextview_models.network.model import Network
from nextview_models.network.set_context import relate
from nextview_models.network.state import State, join
from nextview_models.network.table import SETTINGS, unpack
from nextview_models.network.tokens import NAMED_COLUMNS
from nextview_models.planning.transfer import upload

TILE_ROWS = (8, 16, 32, 64, 128, 256, 512)
# A CPU is fastest while a pass fits its caches, and a GPU when it has much to do at once.
_PASS_ROWS = {"cpu": 1024}
_PASS_ROWS_ELSEWHERE = 32768
# Columns of a result. With `with_gain`, each anchor's gain follows them.
RRI, LOW, HIGH, Q, LOG_ERROR, SUPPORT, FRAMED, NOVELTY, COLUMNS = range(9)


@dataclass(frozen=True, eq=False)
class Job:
    state: State
    settings: np.ndarray
    poses: np.ndarray  # (n, 3, 4) lattice-from-camera: the valid rows only
    plans: Plans | None
    with_gain: bool


def tile_rows(count: int) -> int:
    return next((rows for rows in TILE_ROWS if rows >= count), TILE_ROWS[-1])


def run_jobs(network: Network, device: torch.device, jobs: Sequence[Job]) -> list[np.ndarray]:
    """For each job, a (max(n, 1), columns) array."""
    groups = defaultdict(list)
    for job in jobs:
        groups[job.plans.start.shape[1] if job.plans else 0].append(job)
    results: dict[Job, list[np.ndarray]] = defaultdict(list)
    for group in groups.values():
        rows = tile_rows(sum(len(job.poses) for job in group) // len(group))
        tiles = [(job, start) for job in group for start in range(0, max(len(job.poses), 1), rows)]
        each = _PASS_ROWS.get(device.type, _PASS_ROWS_ELSEWHERE) // rows
        for first in range(0, len(tiles), each):
            some = tiles[first : first + each]
            for (job, _), block in zip(
                some, run_tiles(network, device, some, rows).cpu().numpy(), strict=True
            ):
                results[job].append(block if job.with_gain else block[:, :COLUMNS])
    return [np.concatenate(results[job])[: max(len(job.poses), 1)] for job in jobs]


def run_tiles(network: Network, device: torch.device, tiles: Sequence[tuple[Job, int]], rows: int) -> Tensor:
    """(B, rows, columns), for tiles given as a job and its first row."""
    packed = np.zeros((len(tiles), SETTINGS + 12 * rows), np.float32)
    for line, (job, start) in zip(packed, tiles, strict=True):
        poses = job.poses[start : start + rows].ravel()
        line[:SETTINGS], line[SETTINGS : SETTINGS + len(poses)] = job.settings, poses
    state, planned = join([job.state for job, _ in tiles]), [job.plans for job, _ in tiles if job.plans]
    plans = (
        Plans(*map(torch.cat, zip(*planned, strict=True))) if len(planned) > 1 else next(iter(planned), None)
    )
    scores = network(state, unpack(upload(packed, device)), plans)
    log_error = state.context.summary[:, :1].expand(-1, rows)
    parts = [torch.stack([*scores.estimate[:3], scores.q, log_error], -1), scores.tokens[..., :NAMED_COLUMNS]]
    if any(job.with_gain for job, _ in tiles):
        parts.append(scores.sight.gain.transpose(1, 2))
    return torch.cat(parts, -1)


def run_policy(network: Network, device: torch.device, job: Job, family: np.ndarray) -> np.ndarray:
    """(n,) policy logits. Rows attend to each other here, so the table goes whole, in a pass of its own."""
    table = unpack(upload(np.concatenate([job.settings, job.poses.ravel()])[None], device))
    scores = network(job.state, table, None)
    relations = relate(table.poses, scores.sight.gain, scores.sight.framed, upload(family[None], device))
    valid = torch.ones_like(scores.q, dtype=torch.bool)
    return network.heads.policy(scores.tokens, scores.estimate.rri, valid, relations)[0].cpu().numpy()
