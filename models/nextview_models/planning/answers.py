"""From the network's result for the valid rows to an answer for the whole table."""

import math
from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.lattice import Lattice
from nextview_models.mapping.verdict import Verdict
from nextview_models.network.state import ERROR_ANCHORS
from nextview_models.network.table import frustum_of
from nextview_models.planning import passes
from nextview_models.planning.forecast import Forecast
from nextview_models.planning.hindrances import hindrances_of
from nextview_models.planning.passes import Job, Result
from nextview_models.planning.query import Answer, Channels, Query
from nextview_models.planning.selection import good_together, unit_rows
from nextview_models.planning.status import Progress, Status, estimate_coverage, status_of


@dataclass(frozen=True, eq=False)
class Prepared:
    """A query that is ready for the forward pass."""

    query: Query
    lattice: Lattice
    verdict: Verdict
    reason: np.ndarray
    unchecked: np.ndarray | None
    rows: np.ndarray  # the valid ones
    job: Job
    reachable_job: Job | None  # the caller's reachable poses, which also decide what is within reach

    @property
    def jobs(self) -> list[Job]:
        return [self.job, self.reachable_job] if self.reachable_job else [self.job]

    def spread(self, values: np.ndarray, blank: float = np.nan) -> np.ndarray:
        """Values of the valid rows, (..., n), as (..., N) over the whole table."""
        table = np.full((*values.shape[:-1], len(self.reason)), blank, values.dtype)
        table[..., self.rows] = values
        return table


def build_answer(prepared: Prepared, results: list[Result], policy: np.ndarray | None) -> Answer:
    """`results` are those of `prepared.jobs`."""
    query, result, rows = prepared.query, results[0], prepared.rows
    columns, error = result.columns, math.exp(min(result.log_error, 0) / 2)
    if prepared.verdict.empty:
        columns[[passes.RRI, passes.LOW, passes.HIGH, passes.Q, passes.CHANCE]], error = 0, 0.0
    progress, coverage_gain = _progress(prepared, results)

    by_coverage = query.rank_by == "coverage"
    worth = coverage_gain if by_coverage else columns[passes.Q]
    best, first, together = None, 0, []
    if len(rows):
        first = int(worth.argmax())
        best = int(rows[first if query.cost is None else (worth - query.cost[rows]).argmax()])
        if query.top_k:
            gain = result.gain[:, ERROR_ANCHORS:] if by_coverage else result.gain[:, :ERROR_ANCHORS]
            together = good_together(gain, first, query.top_k)
    channels, missing, hindrance = (
        _explain(prepared, result, first, coverage_gain) if query.explain else (None,) * 3
    )
    table = prepared.spread(columns)
    return Answer(
        rri=table[passes.RRI],
        rri_low=table[passes.LOW],
        rri_high=table[passes.HIGH],
        q=table[passes.Q],
        coverage_gain=prepared.spread(coverage_gain),
        reason=prepared.reason,
        best=best,
        top_k=rows[together].astype(np.int32),
        error_m=prepared.lattice.unit_m * error,
        progress=progress,
        unchecked=prepared.unchecked,
        channels=channels,
        missing=missing,
        hindrance=hindrance,
        policy_logit=None if policy is None else prepared.spread(policy),
        forecast=_forecast(prepared, result) if query.forecast else None,
    )


def _forecast(prepared: Prepared, result: Result) -> Forecast:
    anchors = prepared.job.state.anchors.position[0, ERROR_ANCHORS:].cpu().numpy()
    chance = prepared.spread(result.gain[:, ERROR_ANCHORS:].T, 0).T
    return Forecast(prepared.lattice, prepared.verdict.floor, anchors, chance)


def _progress(prepared: Prepared, results: list[Result]) -> tuple[Progress, np.ndarray]:
    """With the valid rows' gains in coverage."""
    result, verdict = results[0], prepared.verdict
    if verdict.empty:
        return Progress(0.0, 0.0, 0.0, Status.EMPTY), result.columns[passes.CHANCE]
    shares, peak = result.shares.copy(), np.max([each.peak for each in results], 0)
    # The network overrates readings that are much coarser than any it was trained on.
    excess = max(shares[0] - verdict.resolved, 0)
    shares += (-excess, 0, excess)
    coverage, out_of_reach, gain = estimate_coverage(
        shares, peak, result.spread, result.columns[passes.CHANCE]
    )
    goal = prepared.query.coverage_goal
    status = status_of(coverage, out_of_reach, shares, gain.max(initial=0), goal, verdict.in_doubt)
    return Progress(coverage, out_of_reach, float(shares[1]), status), gain.astype(np.float32)


def _explain(
    prepared: Prepared, result: Result, first: int, coverage_gain: np.ndarray
) -> tuple[Channels, np.ndarray, np.ndarray]:
    """The channels, the missing points and the hindrances. `first` is the valid row that is worth most."""
    query, lattice, columns = prepared.query, prepared.lattice, result.columns
    unit = unit_rows(result.gain[:, :ERROR_ANCHORS])
    overlap = (unit * unit[first : first + 1]).sum(1)
    parts = np.stack([columns[passes.FRAMED], columns[passes.SUPPORT], overlap, columns[passes.NOVELTY]])
    missing = prepared.job.state.anchors.position[0, :ERROR_ANCHORS].cpu().numpy()
    poses, frustum = (
        lattice.poses(query.world_from_candidates[prepared.rows]),
        frustum_of(query.camera, lattice.unit_m),
    )
    hindrance = hindrances_of(
        poses, frustum, missing, columns[passes.UNBLOCKED], columns[passes.RRI], coverage_gain
    )
    return (
        Channels(*prepared.spread(parts.clip(0, 1))),
        lattice.world_points(missing),
        prepared.spread(hindrance, 0),
    )
