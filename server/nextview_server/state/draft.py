"""The next revision of a ledger, while it is being made. A refused edit is a draft that is thrown away."""

import random
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nextview_models.planning.clearance.remnants import Remnant
from nextview_server.state.ledger import EditId, Entry, Ledger, State

MAX_WRITERS = 4096  # whose edits a ledger counts. Past that, the one that has been idle longest is forgotten
_LONGEST_TICK_NS = 1 << 20


class Draft:
    """`edit` names the edit of a handle, and is None for one from a client that keeps no ledger."""

    def __init__(self, ledger: Ledger, epoch: int, edit: EditId | None = None) -> None:
        self.base, self.edit, self.revision = ledger, edit, ledger.revision + 1
        self.dropped = ledger.dropped
        self._entries = {entry.id: entry for entry in ledger.entries}
        self._server_edit = EditId(epoch, ledger.seen.get(epoch, 0))
        self._clock_ns = max([max(e.added_ns, e.corrected_ns, e.state_ns) for e in ledger.entries], default=0)
        self._changed = self._rewritten = self._shrunk = False

    @property
    def nbytes(self) -> int:
        return sum([entry.nbytes for entry in self._entries.values()]) + self.dropped.nbytes

    def get(self, id: int) -> Entry | None:
        return self._entries.get(id)

    def entries(self, *states: State) -> list[Entry]:
        """Those in any of the states, or all. Oldest first."""
        chosen = [entry for entry in self._entries.values() if not states or entry.state in states]
        return sorted(chosen, key=lambda entry: entry.added_ns)

    def now_ns(self) -> int:
        """Later than all in the ledger. If the clock is behind, a random step keeps servers' times apart."""
        now_ns = time.time_ns()
        self._clock_ns = now_ns if now_ns > self._clock_ns else self._clock_ns + self.tick_ns()
        return self._clock_ns

    def tick_ns(self) -> int:
        return random.randrange(1, _LONGEST_TICK_NS)

    def new_server_edit(self) -> EditId:
        self._server_edit = EditId(self._server_edit.writer, self._server_edit.number + 1)
        return self._server_edit

    def add(self, entry: Entry) -> Entry:
        self._entries[entry.id] = entry = replace(entry, revision=self.revision)
        self._changed = True
        return entry

    def update(self, entry: Entry, **changes: Any) -> Entry:
        """The entry's record follows its pose."""
        del self._entries[entry.id]
        if "state" in changes or "remains" in changes:
            changes["state_ns"] = self.now_ns()
        self._rewritten = True
        return self.add(with_record_in_place(replace(entry, **changes)))

    def delete(self, entry: Entry) -> None:
        del self._entries[entry.id]
        self._changed = self._rewritten = self._shrunk = True

    def note_dropped(self, entries: Iterable[Entry]) -> None:
        self.dropped = self.dropped.extended(
            np.array([entry.id for entry in entries], np.int64), self.revision
        )

    def finish(self) -> Ledger:
        """The base itself, if nothing changed."""
        base, revision = self.base, self.revision
        if not self._changed:
            return base
        entries = tuple(self.entries())
        return Ledger(
            entries,
            with_edits(base.seen, filter(None, (self.edit, self.new_server_edit()))),
            self.dropped,
            revision,
            remnants=tuple(remnant for _, remnant in remnants_of(entries))
            if self._rewritten
            else base.remnants,
            rewritten_at=revision if self._rewritten else base.rewritten_at,
            shrunk_at=revision if self._shrunk else base.shrunk_at,
            rebuilt_at=revision if self._has_trimmed_ids() else base.rebuilt_at,
        )

    def _has_trimmed_ids(self) -> bool:
        before, after = self.base.dropped, self.dropped
        return after is not before and int((after.revisions < self.revision).sum()) < len(before.ids)


def with_record_in_place(entry: Entry) -> Entry:
    if entry.reading is None or np.array_equal(entry.record.world_from_sensor, entry.world_from_sensor):
        return entry
    return replace(entry, reading=replace(entry.reading, record=entry.record.moved(entry.world_from_sensor)))


def with_edits(seen: Mapping[int, int], edits: Iterable[EditId]) -> dict[int, int]:
    latest = dict(seen)
    for writer, number in edits:
        latest[writer] = max(latest.pop(writer, 0), number)
    return dict(list(latest.items())[-MAX_WRITERS:])


def remnants_of(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Remnant]]:
    """The entries that have balls, each with its place among the held ones."""
    held = 0
    for entry in entries:
        held += entry.state is State.HELD
        if (remains := entry.remains) and len(remains.balls):
            yield entry, Remnant(remains.balls, entry.world_from_sensor, held, remains.merged)
