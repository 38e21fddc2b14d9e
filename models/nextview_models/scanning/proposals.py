"""Candidates from the map: many poses are drawn and scored, and a table is picked from them."""

from dataclasses import dataclass, replace

import numpy as np

from nextview_models.planning.query import Ask, Query, Reason
from nextview_models.planning.selection import good_together
from nextview_models.planning.status import WORTHWHILE_GAIN
from nextview_models.scanning.openings import opening_views
from nextview_models.scanning.sampling import Bounds, Sampler

MAX_PROPOSALS = 2048
_FEWEST_DRAWS = 256  # from each source
_MOST_ROUNDS = 4
_CLEARANCE = 0.05  # of the box's diagonal, unless the caller gives one
# Shares of the table. The rest is spread evenly, as the caller may be unable to reach the best.
_TOGETHER_SHARE, _BEST_SHARE, _SEEN_SHARE = 0.125, 0.25, 0.125
_MOST_TOGETHER = 32
_USEFUL_SHARE = 0.1  # of the best gain


@dataclass(frozen=True, eq=False)
class _Pool:
    """Poses that are clear of seen obstacles."""

    poses: np.ndarray  # (n, 4, 4)
    gain: np.ndarray  # (n,) in coverage
    chance: np.ndarray  # (n, K)
    seen: np.ndarray  # (n,) bool: in space that was seen to be free

    def __add__(self, other: "_Pool") -> "_Pool":
        return _Pool(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def where(self, rows: np.ndarray) -> "_Pool":
        return _Pool(*(column[rows] for column in vars(self).values()))


def propose(ask: Ask, query: Query, count: int, bounds: Bounds, seed: int = 0) -> np.ndarray:
    """At most (count, 4, 4) poses, the best first. The query's own table is not read.

    With `query.avoid_unseen`, all are in seen space. If none there is worth taking, views that would open
    more space come first. Without it, such views come last.
    """
    only_seen, nothing = query.avoid_unseen, np.zeros((0, 4, 4))
    clearance_m = _CLEARANCE * query.target.diagonal_m if query.clearance_m is None else query.clearance_m
    query = replace(query, mask=None, clearance_m=clearance_m, avoid_unseen=False, forecast=True)
    forecast = ask(replace(query, world_from_candidates=nothing)).expect_forecast()
    pool = _draw(ask, query, Sampler(query, forecast, bounds, seed), count, only_seen)

    seen, unseen, openings = pool.where(pool.seen), pool.where(~pool.seen), nothing
    if seen.gain.max(initial=0) < WORTHWHILE_GAIN <= unseen.gain.max(initial=0):
        # Where no move is known to be safe, the camera can still turn on the spot.
        safe_m = seen.poses[:, :3, 3] if len(seen.poses) else query.world_from_current[None, :3, 3]
        if len(seen.poses) or bounds.allow(safe_m, query.up).all():
            worth = unseen.gain * (unseen.gain >= WORTHWHILE_GAIN)
            openings = opening_views(query, forecast.lattice, safe_m, unseen.poses[:, :3, 3], worth)
    if only_seen:
        return np.concatenate([openings[:count], _pick(seen, count)])[:count]
    openings = openings[: int(_SEEN_SHARE * count)]
    return np.concatenate([_pick(pool, count - len(openings)), openings])


def _draw(ask: Ask, query: Query, sampler: Sampler, count: int, only_seen: bool) -> _Pool:
    """First from everywhere, then beside what scored well, until there is enough to choose from."""
    draws = max(count, _FEWEST_DRAWS)
    sources = sampler.around(2 * draws), sampler.in_workspace(draws), sampler.in_seen_space(draws)
    pool = _scored(ask, query, np.concatenate(sources))
    for _ in range(_MOST_ROUNDS):
        usable = pool.where(pool.seen) if only_seen else pool
        worth = usable.gain.astype(np.float64) ** 4 + 1e-30
        poses = [sampler.near(usable.poses, worth, draws)]
        if len(usable.poses) < count:
            poses.append((sampler.in_seen_space if only_seen else sampler.around)(2 * draws))
        pool += _scored(ask, query, np.concatenate(poses))
        if np.count_nonzero(pool.seen | (not only_seen)) >= count:
            break
    return pool


def _scored(ask: Ask, query: Query, poses: np.ndarray) -> _Pool:
    answer = ask(replace(query, world_from_candidates=poses))
    seen = ~np.asarray(answer.unchecked)
    # The unseen part of the box is where the rest of the target is.
    outside = query.target.distances_m(poses[:, :3, 3]) > (query.clearance_m or 0)
    pool = _Pool(poses, answer.coverage_gain, answer.expect_forecast().chance, seen)
    return pool.where((answer.reason == Reason.VALID) & (seen | outside))


def _pick(pool: _Pool, count: int) -> np.ndarray:
    """Rows for each part of what is missing, the best, the best in seen space, and an even spread."""
    if not len(pool.poses) or not count:
        return pool.poses[:0]
    by_gain = np.argsort(-pool.gain, kind="stable")
    together = min(int(_TOGETHER_SHARE * count) + 1, _MOST_TOGETHER)
    wishes = [
        np.array(good_together(pool.chance, by_gain[0], together)),
        by_gain[: int(_BEST_SHARE * count)],
        by_gain[pool.seen[by_gain]][: int(_SEEN_SHARE * count)],
        np.flatnonzero(pool.gain >= _USEFUL_SHARE * pool.gain.max()),  # as drawn, and so all around
        by_gain,
    ]
    rows = np.array(list(dict.fromkeys(np.concatenate(wishes).tolist()))[:count])
    return pool.poses[rows[np.argsort(-pool.gain[rows], kind="stable")]]
