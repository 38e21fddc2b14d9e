"""A scene's ledger to and from the wire."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from nextview_client.codec import F32, F64, U64, pack, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.planning.clearance.surfels import COLUMNS, RADIUS
from nextview_server.state.draft import MAX_WRITERS
from nextview_server.state.ledger import MAX_DROPPED_IDS, DroppedIds, EditId, Entry, Ledger, Remains, State
from nextview_server.wire.poses import read_sound_table

_LARGEST_COUNT = 1 << 62  # leaves room to count on from any revision, number or time
_LARGEST_LENGTH_M = 1e20
_MOST_SAMPLE_POINTS = 1 << 17


def read_edit_id(handle: pb.Handle) -> EditId | None:
    """None for a client that has no handle."""
    if handle.id and not 0 < handle.edit < _LARGEST_COUNT:
        raise InvalidRequest(f"handle.edit: {handle.edit} is not the number of an edit")
    return EditId(handle.id, handle.edit) if handle.id else None


def write_changes(reply: Any, ledger: Ledger, epoch: int, handle: pb.Handle) -> None:
    """The revision, and for a handle, what it does not yet know."""
    reply.revision = ledger.revision
    if handle.id:
        knows = handle.epoch == epoch and handle.revision >= ledger.rebuilt_at
        write_ledger(reply.ledger, ledger, epoch, handle.revision if knows else None)


def write_ledger(message: pb.Ledger, ledger: Ledger, epoch: int, since: int | None = None) -> None:
    """The changes after the revision `since`, or else all of it."""
    message.epoch, message.revision, message.changes_only = epoch, ledger.revision, since is not None
    known = -1 if since is None else since
    if known >= ledger.revision:
        return
    for writer, number in ledger.seen.items():
        message.seen.add(writer=writer, number=number)
    for entry in ledger.entries:
        if entry.revision > known:
            _write_entry(message.entries.add(), entry, known)
    if since is not None and ledger.shrunk_at > since:
        message.remaining = pack(np.array([entry.added_ns for entry in ledger.entries], U64), U64)
    message.dropped_ids.extend(ledger.dropped.ids[ledger.dropped.revisions > known].tolist())
    message.dropped_span.extend(ledger.dropped.span)


def read_ledger(message: pb.Ledger, most_entries: int) -> Ledger:
    """Its entries have no readings."""
    _check_count("entries", len(message.entries), most_entries)
    _check_count("seen", len(message.seen), MAX_WRITERS)
    _check_count("dropped_ids", len(message.dropped_ids), MAX_DROPPED_IDS)
    entries = _read_entries(message.entries)
    if message.changes_only or len(message.dropped_span) not in (0, 2) or (entries and not message.seen):
        raise InvalidRequest("ledger: it is not a whole ledger")
    if max([message.revision, *(edit.number for edit in message.seen)]) >= _LARGEST_COUNT:
        raise InvalidRequest("ledger: it counts more edits than a scene can have had")
    dropped = DroppedIds().extended(
        np.array(message.dropped_ids[:], np.int64), 0, tuple(message.dropped_span)
    )
    return Ledger(entries, {edit.writer: edit.number for edit in message.seen}, dropped, message.revision)


def _write_entry(message: pb.LedgerEntry, entry: Entry, known: int) -> None:
    message.added_ns, message.id, message.digest = entry.added_ns, entry.id, entry.digest
    for writer, number in sorted(entry.added_by):
        message.added_by.add(writer=writer, number=number)
    message.world_from_sensor, message.corrected_ns = pack(entry.world_from_sensor, F64), entry.corrected_ns
    message.state, message.state_ns = entry.state.value, entry.state_ns  # type: ignore[assignment]
    if (remains := entry.remains) and remains.revision > known:
        message.remains.sample, message.remains.balls = pack(remains.points_m, F32), pack(remains.balls, F32)
        message.remains.merged = remains.merged


def _read_entries(messages: Sequence[pb.LedgerEntry]) -> tuple[Entry, ...]:
    table = b"".join(message.world_from_sensor for message in messages)
    poses = read_sound_table("ledger.entries.world_from_sensor", table, len(messages))
    if len(poses) != len(messages):
        raise InvalidRequest("ledger.entries: each needs one pose")
    entries = tuple(_read_entry(message, pose.copy()) for message, pose in zip(messages, poses, strict=True))
    in_order = all(a.added_ns < b.added_ns for a, b in itertools.pairwise(entries))
    if not in_order or len({entry.id for entry in entries}) < len(entries):
        raise InvalidRequest("ledger.entries: they are not oldest first, or two have one id")
    return entries


def _read_entry(message: pb.LedgerEntry, world_from_sensor: np.ndarray) -> Entry:
    _check_count("entries.added_by", len(message.added_by), MAX_WRITERS)
    times_ns = message.added_ns, message.corrected_ns, message.state_ns
    if message.state not in list(State) or not message.added_by or max(times_ns) >= _LARGEST_COUNT:
        raise InvalidRequest(f"ledger.entries: that of id {message.id} has no sound state, origin or time")
    state = State(message.state)
    return Entry(
        message.added_ns,
        message.id,
        message.digest,
        frozenset(EditId(edit.writer, edit.number) for edit in message.added_by),
        world_from_sensor,
        message.corrected_ns,
        state,
        message.state_ns,
        remains=_read_remains(message.remains) if state in (State.CULLED, State.DROPPED) else None,
    )


def _read_remains(message: pb.Remains) -> Remains:
    points_m = unpack("ledger.entries.remains.sample", message.sample, F32, (None, 3)).copy()
    balls = unpack("ledger.entries.remains.balls", message.balls, F32, (None, COLUMNS)).copy()
    _check_count("entries.remains.sample", len(points_m), _MOST_SAMPLE_POINTS)
    finite = all((np.abs(array) < _LARGEST_LENGTH_M).all() for array in (points_m, balls))
    if not (finite and points_m.any(1).all() and (balls[:, RADIUS:] >= 0).all()):
        raise InvalidRequest("ledger.entries.remains: they hold numbers that no reading gives")
    return Remains(points_m, balls, message.merged)


def _check_count(name: str, count: int, most: int) -> None:
    if count > most:
        raise InvalidRequest(f"ledger.{name}: {count:,} are over the limit of {most:,}")
