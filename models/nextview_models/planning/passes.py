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
from nextview_models.network.state import COVERAGE_ANCHORS, ERROR_ANCHORS, LOG_ERROR, State, join
from nextview_models.network.table import ROW_WIDTH, SETTINGS, unpack
from nextview_models.network.tokens import NAMED_COLUMNS
from nextview_models.planning.transfer import upload

TILE_ROWS = (8, 16, 32, 64, 128, 256, 512)
# A CPU is fastest while a pass fits its caches, and a GPU when it has much to do at once.
_PASS_ROWS = {"cpu": 1024}
_PASS_ROWS_ELSEWHERE = 32768
# The columns of a result. CHANCE is the share of the open surface that the row should cover.
RRI, LOW, HIGH, Q, CHANCE, SUPPORT, FRAMED, NOVELTY, UNBLOCKED, COLUMNS = range(10)
# Where the values that a tile has once end: log D, the surface's three shares, each peak and each spread.
_TILE_FIELDS = np.cumsum([1, 3, COVERAGE_ANCHORS, COVERAGE_ANCHORS])


@dataclass(frozen=True, eq=False)
class Job:
    state: State
    settings: np.ndarray
    rows: np.ndarray  # (n, ROW_WIDTH): the valid rows only
    plans: Plans | None
    with_gain: bool


@dataclass(frozen=True, eq=False)
class Result:
    columns: np.ndarray  # (COLUMNS, n)
    gain: np.ndarray  # (n, K) at each anchor, with `with_gain`
    log_error: float
    shares: np.ndarray  # (3,) of the surface: covered, unreadable and open
    peak: np.ndarray  # for each anchor of the open surface, the highest chance of any row to cover it
    spread: np.ndarray


def tile_rows(count: int) -> int:
    return next((rows for rows in TILE_ROWS if rows >= count), TILE_ROWS[-1])


def run_jobs(network: Network, device: torch.device, jobs: Sequence[Job]) -> dict[Job, Result]:
    groups = defaultdict(list)
    for job in jobs:
        groups[job.plans.start.shape[1] if job.plans else 0].append(job)
    results: dict[Job, Result] = {}
    for group in groups.values():
        rows = tile_rows(sum(len(job.rows) for job in group) // len(group))
        tiles = [(job, start) for job in group for start in range(0, max(len(job.rows), 1), rows)]
        each = _PASS_ROWS.get(device.type, _PASS_ROWS_ELSEWHERE) // rows
        lines: dict[Job, list[np.ndarray]] = defaultdict(list)
        for first in range(0, len(tiles), each):
            some = tiles[first : first + each]
            for (job, _), line in zip(
                some, run_tiles(network, device, some, rows).cpu().numpy(), strict=True
            ):
                lines[job].append(line)
        results |= {job: _result(job, lines[job], rows) for job in group}
    return results


def run_tiles(network: Network, device: torch.device, tiles: Sequence[tuple[Job, int]], rows: int) -> Tensor:
    """A line for each tile, which is given as a job and its first row: _TILE_FIELDS, then its rows."""
    packed = np.zeros((len(tiles), SETTINGS + ROW_WIDTH * rows), np.float32)
    for line, (job, start) in zip(packed, tiles, strict=True):
        own = job.rows[start : start + rows].ravel()
        line[:SETTINGS], line[SETTINGS : SETTINGS + len(own)] = job.settings, own
    state, planned = join([job.state for job, _ in tiles]), [job.plans for job, _ in tiles if job.plans]
    plans = (
        Plans(*map(torch.cat, zip(*planned, strict=True))) if len(planned) > 1 else next(iter(planned), None)
    )
    scores = network(state, unpack(upload(packed, device)), plans)
    covers = scores.visibility.gain[:, ERROR_ANCHORS:]
    parts = [
        torch.stack([*scores.estimate[:3], scores.q, covers.mean(1)], -1),
        scores.tokens[..., :NAMED_COLUMNS],
    ]
    if any(job.with_gain for job, _ in tiles):
        parts.append(scores.visibility.gain.transpose(1, 2))
    context, spread = state.context, state.anchors.response.spread[:, ERROR_ANCHORS:, 0]
    once = [context.summary[:, LOG_ERROR, None], context.shares, covers.amax(2), spread]
    return torch.cat([*once, torch.cat(parts, -1).flatten(1)], 1)


def _result(job: Job, lines: list[np.ndarray], rows: int) -> Result:
    once = _TILE_FIELDS[-1]
    # Only the peaks differ between a job's tiles.
    log_error, shares, peak, spread = np.split(np.max([line[:once] for line in lines], 0), _TILE_FIELDS[:-1])
    width = None if job.with_gain else COLUMNS
    table = np.concatenate([line[once:].reshape(rows, -1)[:, :width] for line in lines])[: len(job.rows)]
    return Result(table[:, :COLUMNS].T, table[:, COLUMNS:], float(log_error[0]), shares, peak, spread)


def run_policy(network: Network, device: torch.device, job: Job, family: np.ndarray) -> np.ndarray:
    """(n,) policy logits. Rows attend to each other here, so the table goes whole, in a pass of its own."""
    if not len(job.rows):
        return np.zeros(0, np.float32)
    table = unpack(upload(np.concatenate([job.settings, job.rows.ravel()])[None], device))
    scores = network(job.state, table, None)
    seen = scores.visibility.first(ERROR_ANCHORS)
    relations = relate(table.poses, seen.gain, seen.framed, upload(family[None], device))
    valid = torch.ones_like(scores.q, dtype=torch.bool)
    return network.heads.policy(scores.tokens, scores.estimate.rri, valid, relations)[0].cpu().numpy()
