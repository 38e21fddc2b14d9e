"""From the network's result for the valid rows to an answer for the whole table."""

import math
from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.lattice import Lattice
from nextview_models.planning import passes
from nextview_models.planning.query import Answer, Channels, Query
from nextview_models.planning.selection import good_together, unit_rows


@dataclass(frozen=True, eq=False)
class Prepared:
    """A query that is ready for the forward pass."""

    query: Query
    lattice: Lattice
    reason: np.ndarray
    unchecked: np.ndarray | None
    rows: np.ndarray  # the valid ones
    job: passes.Job


def build_answer(prepared: Prepared, result: np.ndarray, policy: np.ndarray | None) -> Answer:
    query, rows, lattice = prepared.query, prepared.rows, prepared.lattice
    table = np.full((passes.COLUMNS + 2, len(prepared.reason)), np.nan, np.float32)
    overlap, policy_logit = table[passes.COLUMNS :]
    best, together = None, []
    if len(rows):
        table[: passes.COLUMNS, rows] = result[:, : passes.COLUMNS].T
        q, gain = result[:, passes.Q], result[:, passes.COLUMNS :]
        first = int(q.argmax())
        best = int(rows[first if query.cost is None else (q - query.cost[rows]).argmax()])
        if query.top_k:
            together = good_together(gain, first, query.top_k)
        if query.explain:
            overlap[rows] = (unit_rows(gain) @ unit_rows(gain[[first]])[0]).clip(0, 1)
        if policy is not None:
            policy_logit[rows] = policy
    channels = missing = None
    if query.explain:
        novelty = table[passes.NOVELTY].clip(0, 1)
        channels = Channels(table[passes.FRAMED], table[passes.SUPPORT], overlap, novelty)
        missing = lattice.world_points(prepared.job.state.anchors.position[0].cpu().numpy())
    return Answer(
        rri=table[passes.RRI],
        rri_low=table[passes.LOW],
        rri_high=table[passes.HIGH],
        q=table[passes.Q],
        reason=prepared.reason,
        best=best,
        top_k=rows[together].astype(np.int32),
        error_m=lattice.unit_m * math.exp(min(result[0, passes.LOG_ERROR], 0) / 2),
        unchecked=prepared.unchecked,
        channels=channels,
        missing=missing,
        policy_logit=policy_logit if query.policy else None,
    )
