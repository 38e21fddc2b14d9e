"""How a scene lets observations go: what it keeps of them, and the limits on that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nextview_models.mapping.overlap import redundant_samples
from nextview_models.planning.clearance.remnants import Remnant, balls_of, merge_remnants, standing_balls
from nextview_server.state.draft import Draft, remnants_of
from nextview_server.state.ledger import Entry, Remains, State

MAX_CULLED = 1024  # that veto later culls
MAX_LOST = 1024
MAX_REMNANTS = 1024
MAX_BALLS = 65_536
_MERGED_GROUPS = 32  # each moves as one in a loop closure

_KEPT_SHARE = 0.75  # a quarter goes at once, as each thinning makes the planner rebuild its maps
_NO_POINTS = np.empty((0, 3), np.float32)


@dataclass(frozen=True)
class Budget:
    """For the held observations. `nbytes` counts their thinned depth, which is what takes time to fuse."""

    nbytes: float
    observations: int

    def holds(self, entries: Sequence[Entry]) -> bool:
        return len(entries) <= 2 or (len(entries) <= self.observations and _size_of(entries) <= self.nbytes)

    def surplus(self, entries: Sequence[Entry]) -> list[Entry]:
        """The most redundant ones, oldest first."""
        kept = list(entries)
        while not self.holds(kept):
            fitting = min(len(kept), self.observations, len(kept) * self.nbytes / max(_size_of(kept), 1))
            if not (redundant := set(_redundant(kept, max(2, math.floor(_KEPT_SHARE * fitting))))):
                break
            kept = [entry for entry in kept if entry not in redundant]
        staying = set(kept)
        return [entry for entry in entries if entry not in staying]


def thin(draft: Draft, budget: Budget) -> list[Entry]:
    """Drops what is over the budget, and returns it."""
    surplus = budget.surplus(draft.entries(State.HELD))
    let_go(draft, surplus, State.DROPPED)
    return surplus


def let_go(draft: Draft, entries: Sequence[Entry], state: State) -> None:
    """Replaces held entries by their remains: their obstacles, and if `state` is CULLED, their samples."""
    if entries:
        draft.note_dropped(entries)
        for entry, balls in _standing_balls(draft, entries).items():
            if entry.remains is None:
                points_m = entry.sample.points_m if state is State.CULLED else _NO_POINTS
                _keep(draft, entry, state, Remains(points_m, balls))
            elif len(balls) < len(entry.remains.balls):
                _keep(draft, entry, entry.state, replace(entry.remains, balls=balls))
    _limit_culled(draft)
    _limit_remnants(draft)
    for entry in draft.entries(State.LOST)[:-MAX_LOST]:
        draft.delete(entry)


def _standing_balls(draft: Draft, leaving: Sequence[Entry]) -> dict[Entry, np.ndarray]:
    """For the leaving entries and for earlier remnants, while the leaving records can still clear them."""
    held = draft.entries(State.HELD)
    places = {entry: place for place, entry in enumerate(held, 1)}
    remnants = {entry: remnant for entry, remnant in remnants_of(draft.entries()) if not remnant.merged}
    for entry in leaving:
        remnants[entry] = Remnant(balls_of(entry.record), entry.world_from_sensor, places[entry])
    standing = standing_balls(list(remnants.values()), [entry.record for entry in held])
    return dict(zip(remnants, standing, strict=True))


def _keep(draft: Draft, entry: Entry, state: State, remains: Remains) -> None:
    if state is State.DROPPED and not len(remains.balls):
        draft.delete(entry)
    else:
        draft.update(entry, state=state, reading=None, remains=replace(remains, revision=draft.revision))


def _limit_culled(draft: Draft) -> None:
    """Those that the other culled ones explain best stop vetoing, as the others then veto in their place."""
    if len(culled := draft.entries(State.CULLED)) > MAX_CULLED:
        for entry in _redundant(culled, math.floor(_KEPT_SHARE * MAX_CULLED)):
            assert entry.remains
            _keep(draft, entry, State.DROPPED, replace(entry.remains, points_m=_NO_POINTS))


def _limit_remnants(draft: Draft) -> None:
    """The newest stay as they are, within half of the limits. The others are merged into a quarter."""
    remnants = dict(remnants_of(draft.entries()))
    counts = np.array([len(remnant.balls) for remnant in remnants.values()], np.int64)
    if len(counts) <= MAX_REMNANTS and counts.sum() <= MAX_BALLS:
        return
    newest = min(int((counts[::-1].cumsum() <= MAX_BALLS // 2).sum()), MAX_REMNANTS // 2)
    old = list(remnants)[: len(counts) - newest]
    groups = _even_groups(old, counts[: len(old)])
    merged = merge_remnants([[remnants[entry] for entry in group] for group in groups], MAX_BALLS // 4)
    for entry in old:
        assert entry.remains
        _keep(draft, entry, entry.state, replace(entry.remains, balls=entry.remains.balls[:0].copy()))
    for group, balls in zip(groups, merged, strict=True):
        # An entry of its own, so that it survives a merge with a ledger that grouped them otherwise.
        added_ns, added_by = group[-1].added_ns + draft.tick_ns(), frozenset([draft.new_server_edit()])
        entry = Entry(added_ns, -added_ns, 0, added_by, group[-1].world_from_sensor)
        _keep(draft, draft.add(entry), State.DROPPED, Remains(_NO_POINTS, balls, merged=True))


def _even_groups(entries: Sequence[Entry], counts: np.ndarray) -> list[list[Entry]]:
    """Runs of entries with about equal sums of `counts`."""
    groups: dict[int, list[Entry]] = {}
    for entry, group in zip(entries, (counts.cumsum() - 1) * _MERGED_GROUPS // counts.sum(), strict=True):
        groups.setdefault(group, []).append(entry)
    return list(groups.values())


def _redundant(entries: Sequence[Entry], keep: int) -> list[Entry]:
    return [entries[row] for row in redundant_samples([entry.sample for entry in entries], keep)]


def _size_of(entries: Sequence[Entry]) -> int:
    return sum([entry.record.thinned_nbytes for entry in entries])
