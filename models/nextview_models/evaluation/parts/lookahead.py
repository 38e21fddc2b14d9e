"""Q_H: where a few short moves end, beside one-step planners and the exact best path."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from nextview_models.evaluation.contest import Contest
from nextview_models.evaluation.measures import choices, regret, spearman, win
from nextview_models.evaluation.tally import Ratio, Tally, Topic, bin_names
from nextview_models.evaluation.trial import Views, scan
from nextview_models.simulation.oracle import true_q
from nextview_models.simulation.viewpoints import Family

POSES = {Family.SHELL: 112, Family.ASKEW: 12, Family.WIDE: 8, Family.GROUND: 44, Family.RASTER: 48}
_STEP = 0.8  # diagonals of the target
_FEWEST_MOVES = 3  # from the first view
_SUPPORT_EDGES = (25, 40)
_SUPPORT_BINS = bin_names(_SUPPORT_EDGES, "%")
_WORKSPACES = ("default shell", "whole pool", "half shell", "plane", "held-out raster")
_GAINS = ("ray casting", "one-step", "Q_H", "greedy oracle", "lookahead oracle")

HORIZONS = Topic(
    "lookahead",
    "Lookahead, by horizon",
    f"The share of the squared error that H moves remove, each at most {_STEP} diagonals long. Q_H is asked "
    "again after each move. Recovery is the part of the gap to the lookahead oracle that Q_H closes, and "
    "wins are the scans where it ends higher; a tie counts half.",
    charts=(_GAINS,),
)
WORKSPACES = Topic(
    "lookahead_workspaces",
    "Lookahead, by workspace",
    "Where the robot can go, over all horizons. Each is sent as reachable, but for the default shell.",
    rows=_WORKSPACES,
    charts=(_GAINS,),
)
SUPPORT = Topic(
    "lookahead_support",
    "Lookahead, by support",
    "By the share of the target in the first view.",
    _SUPPORT_BINS,
)
VALUES = Topic(
    "lookahead_values",
    "Values of Q_H",
    "The first move's q, and its rri, against the exact Q_H. Bias is predicted less true.",
)
CHOSEN = Topic(
    "lookahead_families",
    "Lookahead, by family",
    "Each family's share of the first moves in the whole pool.",
    rows=tuple(family.name.lower() for family in Family),
)


@dataclass(frozen=True, eq=False)
class _Workspace:
    contest: Contest
    name: str
    rows: np.ndarray

    @cached_property
    def near(self) -> np.ndarray:
        """(P, P): the column is in the workspace, and one move from the row."""
        scene = self.contest.trial.scene
        apart_m = cdist(scene.poses[:, :3, 3], scene.poses[:, :3, 3])
        return (apart_m > 0) & (apart_m <= _STEP * scene.size_m) & np.isin(np.arange(len(apart_m)), self.rows)

    def moves(self, views: Views) -> np.ndarray:
        return np.flatnonzero(self.near[views[-1]])

    def q(self, views: Views, rows: np.ndarray, horizon: int) -> np.ndarray:
        scene = self.contest.trial.scene
        reachable = None if self.name == "default shell" else scene.poses[self.rows]
        return self.contest.learned.ask(
            views, rows, horizon=horizon, max_step_m=_STEP * scene.size_m, world_from_reachable=reachable
        ).q

    def exact_q(self, views: Views, rows: np.ndarray, horizon: int) -> np.ndarray:
        trial = self.contest.trial
        reach = self.near[np.ix_(np.r_[rows, self.rows], self.rows)]
        return true_q(
            trial.squared(views), trial.scene.squared[rows], trial.scene.squared[self.rows], reach, horizon
        )


def measure(contest: Contest, tally: Tally) -> None:
    trial, longest = contest.trial, contest.planner.info.max_horizon
    for space in _workspaces(contest):
        start = trial.first_view(space.rows[space.near[space.rows].sum(1) >= _FEWEST_MOVES])
        if not start:
            continue
        greedy = {
            "ray casting": contest.classical.ray_casting,
            "one-step": contest.learned.rri,
            "greedy oracle": trial.rri,
        }
        paths = {name: scan(policy, start, longest, space.moves) for name, policy in greedy.items()}
        support = _SUPPORT_BINS[int(np.digitize(100 * trial.support(np.array(start))[0], _SUPPORT_EDGES))]
        for horizon in range(2, longest + 1):
            gains = {name: trial.gain(start, path[: horizon + 1]) for name, path in paths.items()}
            gains["Q_H"] = trial.gain(start, _follow_q(space, start, horizon))
            gains["lookahead oracle"] = _first_move(space, start, horizon, tally)
            for topic, row in ((HORIZONS, f"H = {horizon}"), (WORKSPACES, space.name), (SUPPORT, support)):
                tally.add(topic, row, _outcome(gains))


def _workspaces(contest: Contest) -> list[_Workspace]:
    trial = contest.trial
    shell = trial.rows_of(Family.SHELL)
    side = trial.scene.poses[shell, :2, 3] @ trial.rng("side").normal(size=2) > 0
    rows = (shell, contest.pool, shell[side], trial.rows_of(Family.GROUND), trial.rows_of(Family.RASTER))
    return [_Workspace(contest, *named) for named in zip(_WORKSPACES, rows, strict=True)]


def _follow_q(space: _Workspace, start: Views, horizon: int) -> Views:
    return scan(
        lambda views, rows: space.q(views, rows, horizon + 1 - len(views)), start, horizon, space.moves
    )


def _first_move(space: _Workspace, start: Views, horizon: int, tally: Tally) -> float:
    """Tallies the first table's values, and returns the gain of the best path."""
    rows = space.moves(start)
    exact, q, rri = (
        space.exact_q(start, rows, horizon),
        space.q(start, rows, horizon),
        space.q(start, rows, 1),
    )
    values = {
        "Spearman": spearman(q, exact),
        "rri's Spearman": spearman(rri, exact),
        "regret": regret(q, exact),
        "rri's regret": regret(rri, exact),
        "bias": (q - exact).mean(),
        "MAE": np.abs(q - exact).mean(),
    }
    tally.add(VALUES, f"H = {horizon}", values)
    if space.name == "whole pool":
        for family in sorted(POSES.keys() - {Family.RASTER}):
            own = space.contest.trial.scene.family[rows] == family
            tally.add(CHOSEN, family.name.lower(), choices(own, q, exact))
    return float(exact.max())


def _outcome(gains: dict[str, float]) -> dict[str, float | Ratio]:
    columns: dict[str, float | Ratio] = {name: gains[name] for name in _GAINS}
    for rival in ("one-step", "ray casting"):
        columns[f"recovery from {rival}"] = (
            gains["Q_H"] - gains[rival],
            gains["lookahead oracle"] - gains[rival],
        )
        columns[f"wins over {rival}"] = win(gains["Q_H"], gains[rival])
    return columns
