"""Whole scans on the set-ups that robots have: how fast the target is covered, and when the scan stops."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from nextview_models.evaluation.contest import Contest
from nextview_models.evaluation.tally import Tally, Topic
from nextview_models.evaluation.trial import Case, Policy, Trial, Views, scan
from nextview_models.planning.planner import Planner
from nextview_models.planning.query import DEFAULT_COVERAGE_GOAL, Answer
from nextview_models.planning.status import Status
from nextview_models.simulation.setups import Setup

TOLERANCE = 0.01  # diagonals of the target
_VIEWS, _STRUCTURE_VIEWS = 8, 20
_PATIENCE = 3  # a scan has never stopped if it takes this many times as many views
_SHORT_BY = 0.05
_MUCH_DARK = 0.15
_SETUPS = (*(setup.value for setup in Setup), "all")

Asker = Callable[[Views], Answer]

SCANS = Topic(
    "scans",
    "Whole scans, by set-up",
    f"The % of the surface still missing, averaged over views 2 to {_VIEWS} ({_STRUCTURE_VIEWS} for a "
    "structure). Only surface that some pose can see counts, and it is covered within "
    f"{TOLERANCE:.0%} of the diagonal. The other planners may not repeat a view, and nextview may. The ratio "
    "is what nextview misses beyond the greedy oracle, over what that planner does: 0 is the oracle.",
    rows=_SETUPS,
    charts=(("nextview", "occlusion-aware", "rear-side", "farthest bearing", "oracle"),),
)
STOPPING = Topic(
    "stopping",
    "The stop signal",
    f"Following best until the status is no longer SCANNING, with a goal of {DEFAULT_COVERAGE_GOAL}. A scan "
    f"stopped short if its true coverage is {_SHORT_BY} under the goal. Extra views came after the goal was "
    "truly met.",
    rows=_SETUPS,
    charts=(("stopped short", "never stopped", "coverage MAE"),),
)
TROUBLE = Topic(
    "trouble",
    "The stop signal, when the goal cannot be met",
    f"How scans end where over {_MUCH_DARK:.0%} of the target returns no depth, and where its box is empty.",
    rows=("dark", "empty"),
)


def measure(planner: Planner, case: Case, tally: Tally) -> None:
    """Cases take the set-ups in turn. Every third is scanned again with dark spots, every sixth emptied."""
    setup = list(Setup)[case.number % len(Setup)]
    trial = case.scan_trial(setup)
    if not (start := _start(trial)):
        return
    contest, count = Contest(planner, trial), _STRUCTURE_VIEWS if setup is Setup.STRUCTURE else _VIEWS
    ask = _asker(contest)
    race, stop = _race(contest, ask, start, count), _stopping(ask, _covers(trial), start, count)
    for row in (setup.value, "all"):
        tally.add(SCANS, row, race)
        tally.add(STOPPING, row, stop)

    def add_ending(row: str, trial: Trial) -> None:
        views, status = _until_stopped(_asker(Contest(planner, trial)), _start(trial), _PATIENCE * count)
        tally.add(TROUBLE, row, {"views": len(views)} | {each.name: each is status for each in Status})

    if case.number % 6 == 2:
        add_ending("empty", replace(trial, emptied=True))
    if case.number % 3 == 1:
        dark = case.scan_trial(setup, dark=True)
        if _start(dark) and _covers(dark).any(0).mean() < 1 - _MUCH_DARK:
            add_ending("dark", dark)


def _start(trial: Trial) -> Views:
    return trial.first_view(np.arange(len(trial.scene.poses)))


def _asker(contest: Contest) -> Asker:
    scene = contest.trial.scene
    # One scan only grows, so one cached map serves all of it.
    options = {"tolerance_m": TOLERANCE * scene.size_m, "rank_by": "coverage", "scene": "scan"}
    return cache(lambda views: contest.learned.ask(views, np.arange(len(scene.poses)), **options))


def _covers(trial: Trial) -> np.ndarray:
    """(P, S) bool, over the samples that some pose could see."""
    return (trial.scene.distances < TOLERANCE)[:, (trial.scene.in_sight < TOLERANCE).any(0)]


def _coverage(covers: np.ndarray, views: Views) -> np.ndarray:
    """After each view."""
    return np.logical_or.accumulate(covers[list(views)]).mean(1)


def _race(contest: Contest, ask: Asker, start: Views, count: int) -> dict:
    covers = _covers(contest.trial)
    every = np.arange(len(covers))

    def oracle(views: Views, rows: np.ndarray) -> np.ndarray:
        return (covers[rows] & ~covers[list(views)].any(0)).sum(1)

    rivals: dict[str, Policy] = {**contest.classical.policies, "oracle": oracle}
    paths = {"nextview": scan(lambda views, _: ask(views).coverage_gain, start, count - 1, lambda _: every)}
    for name, policy in rivals.items():
        paths[name] = scan(policy, start, count - 1, lambda views: np.setdiff1d(every, views))
    missing = {name: 100 * (1 - _coverage(covers, path)[1:].mean()) for name, path in paths.items()}
    ratios = {
        f"ratio to {name}": (missing["nextview"] - missing["oracle"], missing[name] - missing["oracle"])
        for name in ("occlusion-aware", "rear-side")
    }
    blind = ~covers[list(paths["nextview"][1:])].any(1)
    return missing | ratios | {"blind views": blind.mean(), "repeats": 1 - len({*paths["nextview"]}) / count}


def _until_stopped(ask: Asker, views: Views, most: int) -> tuple[Views, Status]:
    while (answer := ask(views)).progress.status is Status.SCANNING and len(views) < most:
        assert answer.best is not None
        views = (*views, answer.best)
    return views, answer.progress.status


def _stopping(ask: Asker, covers: np.ndarray, start: Views, count: int) -> dict[str, float]:
    views, status = _until_stopped(ask, start, _PATIENCE * count)
    true = _coverage(covers, views)
    estimated = [ask(views[: taken + 1]).progress.coverage for taken in range(len(views))]
    return {
        "views": len(views),
        "final coverage": true[-1],
        "coverage MAE": np.abs(true - estimated).mean(),
        "stopped short": status is not Status.SCANNING and true[-1] < DEFAULT_COVERAGE_GOAL - _SHORT_BY,
        "never stopped": status is Status.SCANNING,
        "extra views": max(np.count_nonzero(true >= DEFAULT_COVERAGE_GOAL) - 1, 0),
    }
