"""What a scene holds at one revision. Immutable, so a call can read it while the next edit is made."""

import enum
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nextview_models.mapping.overlap import Sample, sample_of
from nextview_models.mapping.records import Record
from nextview_models.planning.clearance.remnants import Remnant
from nextview_server.state.reading import OVERHEAD_BYTES, Reading

MAX_DROPPED_IDS = 1 << 17


class EditId(NamedTuple):
    writer: int  # a handle's id, or the scene's epoch for what the server does
    number: int


class State(enum.IntEnum):
    HELD = 0
    LOST = 1  # the scene goes on without its reading, until that turns up
    CULLED = 2
    DROPPED = 3


@dataclass(frozen=True, eq=False)
class Remains:
    """What is kept of a culled or dropped observation, in its sensor's frame."""

    points_m: np.ndarray  # its Sample, if it was culled
    balls: np.ndarray  # its Remnant
    merged: bool = False
    revision: int = 0  # at which they were made

    @property
    def nbytes(self) -> int:
        return self.points_m.nbytes + self.balls.nbytes + OVERHEAD_BYTES


@dataclass(frozen=True, eq=False)
class Entry:
    """One observation. LedgerEntry in the proto explains the fields."""

    added_ns: int
    id: int
    digest: int
    added_by: frozenset[EditId]
    world_from_sensor: np.ndarray
    corrected_ns: int = 0
    state: State = State.HELD
    state_ns: int = 0
    reading: Reading | None = None  # if held; its record has this pose
    remains: Remains | None = None  # if culled or dropped
    revision: int = 0  # at which it last changed

    @property
    def record(self) -> Record:
        assert self.reading is not None
        return self.reading.record

    @property
    def spare_id(self) -> int:
        """What it goes by once its own id names another observation."""
        return -self.added_ns

    @functools.cached_property
    def nbytes(self) -> int:
        kept = self.reading or self.remains
        return kept.nbytes if kept else OVERHEAD_BYTES

    @functools.cached_property
    def sample(self) -> Sample:
        return (
            Sample(self.world_from_sensor, self.remains.points_m) if self.remains else sample_of(self.record)
        )


@dataclass(frozen=True, eq=False)
class DroppedIds:
    """The ids of all that a scene has let go, to tell them from ids that it never had."""

    ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # oldest first
    revisions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # at which each was added
    span: tuple[int, ...] = ()  # the lowest and highest of those that are too old to list

    @property
    def nbytes(self) -> int:
        return self.ids.nbytes + self.revisions.nbytes

    def never_had(self, ids: Iterable[int]) -> list[int]:
        low, high = self.span or (1, 0)
        asked = np.fromiter(ids, np.int64)
        return asked[~np.isin(asked, self.ids) & ((asked < low) | (asked > high))].tolist()

    def extended(self, ids: np.ndarray, revision: int, span: tuple[int, ...] = ()) -> "DroppedIds":
        """Past the limit, the oldest quarter are kept only as their span."""
        revisions = np.concatenate([self.revisions, np.full(len(ids), revision)])
        ids = np.concatenate([self.ids, ids])
        old = len(ids) - MAX_DROPPED_IDS * 3 // 4 if len(ids) > MAX_DROPPED_IDS else 0
        ends = [*self.span, *span, *ids[:old].tolist()]
        return DroppedIds(ids[old:].copy(), revisions[old:].copy(), (min(ends), max(ends)) if ends else ())


@dataclass(frozen=True, eq=False)
class Ledger:
    entries: tuple[Entry, ...] = ()  # oldest first, with distinct ids
    seen: Mapping[int, int] = field(default_factory=dict)  # each writer's latest edit, least recent first
    dropped: DroppedIds = field(default_factory=DroppedIds)
    revision: int = 0
    remnants: tuple[Remnant, ...] = ()  # of the entries, as the obstacle check takes them
    # The last revisions at which...
    rewritten_at: int = 0  # more happened than an append
    shrunk_at: int = 0  # an entry went
    rebuilt_at: int = 0  # so much changed that a handle needs the whole ledger again

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Ledger":
        """For a scene that lasts one call, and so is never edited, restored or saved."""
        return cls(
            tuple(
                Entry(row, row, 0, frozenset(), record.world_from_sensor, reading=Reading(0, (), record))
                for row, record in enumerate(records)
            )
        )

    @functools.cached_property
    def held(self) -> tuple[Entry, ...]:
        return tuple([entry for entry in self.entries if entry.state is State.HELD])

    @functools.cached_property
    def records(self) -> tuple[Record, ...]:
        return tuple([entry.record for entry in self.held])

    @functools.cached_property
    def world_from_let_go(self) -> np.ndarray:
        """(n, 4, 4): the poses of the culled and dropped observations that it still knows of."""
        return np.array([entry.world_from_sensor for entry in self.entries if entry.remains]).reshape(
            -1, 4, 4
        )

    @functools.cached_property
    def nbytes(self) -> int:
        return sum([entry.nbytes for entry in self.entries]) + self.dropped.nbytes

    def includes(self, edit: EditId) -> bool:
        return self.seen.get(edit.writer, 0) >= edit.number
