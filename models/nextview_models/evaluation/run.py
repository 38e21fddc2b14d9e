"""Measures cases, in this process or on several cores."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from nextview_models.errors import InvalidInput
from nextview_models.evaluation.contest import POSES, Contest
from nextview_models.evaluation.measures import regret
from nextview_models.evaluation.parts import (
    calibration,
    candidates,
    invariance,
    lookahead,
    scans,
    scorer,
    stress,
)
from nextview_models.evaluation.tally import Tally
from nextview_models.evaluation.trial import Case, Views
from nextview_models.parallel import map_in_processes
from nextview_models.planning.planner import Planner

# The parts that share a scene in the open. Whole scans have scenes of their own.
_IN_THE_OPEN = {
    "scorer": scorer.measure,
    "calibration": calibration.measure,
    "candidates": candidates.measure,
    "invariance": invariance.measure,
    "lookahead": lookahead.measure,
    "stress": stress.measure,
}
PARTS = ("scans", *_IN_THE_OPEN)  # in the order of the report


@dataclass(frozen=True, eq=False)
class Blunder:
    """A scene's worst table: enough to draw it again."""

    views: Views
    rows: np.ndarray
    predicted: np.ndarray
    regret: float


@dataclass(frozen=True)
class Outcome:
    case: Case
    tally: Tally
    worst: Blunder | None  # with the scorer part


def measure_case(planner: Planner, parts: Collection[str], case: Case) -> Outcome | InvalidInput:
    """A mesh that cannot be scanned gives the reason, so that it does not end a long run."""
    # Short moves need a denser pool of poses than one table does.
    pools = {name: name == "lookahead" for name in _IN_THE_OPEN if name in parts}
    tally = Tally()
    try:
        contests = {
            dense: Contest(planner, case.trial(lookahead.POSES if dense else POSES))
            for dense in {*pools.values()}
        }
        if "scans" in parts:
            scans.measure(planner, case, tally)
    except InvalidInput as error:
        return error
    for name, dense in pools.items():
        _IN_THE_OPEN[name](contests[dense], tally)
    return Outcome(case, tally, _worst_table(contests[False]) if "scorer" in parts else None)


def measure_cases(
    planner: Planner, checkpoint: Path | None, parts: Collection[str], cases: Sequence[Case], workers: int
) -> Iterator[Outcome | InvalidInput]:
    """In the order of `cases`. `planner` holds `checkpoint`, which each further process loads for itself."""
    if min(workers, len(cases)) <= 1:
        yield from map(partial(measure_case, planner, parts), cases)
        return
    measure = partial(_measure_in_worker, checkpoint, planner.info.device, parts)
    yield from map_in_processes(measure, cases, workers)


def _measure_in_worker(
    checkpoint: Path | None, device: str, parts: Collection[str], case: Case
) -> Outcome | InvalidInput:
    return measure_case(_workers_planner(checkpoint, device), parts, case)


@cache
def _workers_planner(checkpoint: Path | None, device: str) -> Planner:
    torch.set_num_threads(1)
    threadpool_limits(1)
    return Planner(checkpoint, device)


def _worst_table(contest: Contest) -> Blunder:
    tables = []
    for views in contest.states:
        rows = contest.table(views)
        predicted = contest.learned.rri(views, rows)
        tables.append(Blunder(views, rows, predicted, regret(predicted, contest.trial.rri(views, rows))))
    return max(tables, key=lambda table: table.regret)
