"""The ledger that has the edits of two others, which may each have gone on without the other.

An entry that one ledger lacks was removed there if that ledger includes the edit that added it, and is news
to it otherwise. So nothing need be kept of a removed entry: this is an observed-remove set.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from nextview_server.state.draft import remnants_of, with_edits
from nextview_server.state.ledger import EditId, Entry, Ledger


def merge(ours: Ledger, theirs: Ledger) -> Ledger:
    """`ours` itself if it has every edit of `theirs`. Otherwise held entries may lack their readings."""
    if _includes_all(ours, theirs):
        return ours
    entries = sorted([*_not_removed(ours, theirs), *_not_removed(theirs, ours)], key=lambda e: e.added_ns)
    entries = _combined(entries, lambda entry: [entry.added_ns, *entry.added_by])
    # An observation that was sent again after a restart, to a scene that did not yet know of the first time.
    entries = _combined(entries, lambda entry: [(entry.id, entry.digest)])
    entries = _with_distinct_ids(entries)
    # A scene that is only what a handle already had keeps that handle's revision.
    revision = max(ours.revision + 1, theirs.revision + (not _includes_all(theirs, ours)))
    new_ids = theirs.dropped.ids[~np.isin(theirs.dropped.ids, ours.dropped.ids)]
    return Ledger(
        tuple(entries),
        with_edits(theirs.seen, _edits_of(ours)),
        ours.dropped.extended(new_ids, 0, theirs.dropped.span),
        revision,
        tuple(remnant for _, remnant in remnants_of(entries)),
        rewritten_at=revision,
        rebuilt_at=revision,
    )


def _edits_of(ledger: Ledger) -> Iterator[EditId]:
    return (EditId(*edit) for edit in ledger.seen.items())


def _includes_all(ledger: Ledger, other: Ledger) -> bool:
    return all(map(ledger.includes, _edits_of(other)))


def _not_removed(ledger: Ledger, other: Ledger) -> Iterator[Entry]:
    still_there = {edit for entry in other.entries for edit in entry.added_by}
    for entry in ledger.entries:
        if not any(map(other.includes, entry.added_by - still_there)):
            yield entry


def _combined(entries: Iterable[Entry], names_of: Callable[[Entry], list[Hashable]]) -> list[Entry]:
    """Entries that share a name are one observation."""
    combined: list[Entry] = []
    rows: dict[Hashable, int] = {}
    for entry in entries:
        names = names_of(entry)
        row = next((rows[name] for name in names if name in rows), len(combined))
        combined[row : row + 1] = [_latest(combined[row], entry) if row < len(combined) else entry]
        rows.update(dict.fromkeys(names, row))
    return combined


def _latest(first: Entry, second: Entry) -> Entry:
    """The first one's place, the later correction, and the later state. What was let go stays so."""
    corrected = max(second, first, key=lambda entry: entry.corrected_ns)
    latest = max(first, second, key=lambda entry: (entry.remains is not None, entry.state_ns))
    return replace(
        latest,
        added_ns=first.added_ns,
        id=min(first.id, second.id),  # they differ only if one has been given a spare id
        added_by=first.added_by | second.added_by,
        world_from_sensor=corrected.world_from_sensor,
        corrected_ns=corrected.corrected_ns,
    )


def _with_distinct_ids(entries: list[Entry]) -> list[Entry]:
    """Of two observations that were given one id, the newer keeps it."""
    newest = {entry.id: entry for entry in entries}
    return [entry if newest[entry.id] is entry else replace(entry, id=entry.spare_id) for entry in entries]
