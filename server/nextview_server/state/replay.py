"""What handles have sent to restore a scene. It waits here, unseen by any call, until it is complete."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from nextview_client.errors import NextviewError, NotFound, Unavailable
from nextview_server.state.draft import Draft, with_record_in_place
from nextview_server.state.forgetting import Budget, thin
from nextview_server.state.ledger import Entry, Ledger, State
from nextview_server.state.merging import merge
from nextview_server.state.reading import Reading

_ACTIVE_S = 2.0  # a replay that has sent nothing for this long is no reason to keep waiting
_LISTED_IDS = 8


@dataclass(eq=False)
class Replay:
    readings: dict[int, Reading] = field(default_factory=dict)  # by digest
    waiting: Ledger = field(default_factory=Ledger)  # the merge of the ledgers that were found incomplete
    _sender: int = 0
    _sent_at: float = -math.inf

    @property
    def nbytes(self) -> int:
        return sum([reading.nbytes for reading in self.readings.values()]) + self.waiting.nbytes

    def receive(self, readings: Iterable[Reading], handle_id: int) -> None:
        self.readings.update((reading.digest, reading) for reading in readings)
        self._sender, self._sent_at = handle_id, time.monotonic()

    def release(self, entries: Iterable[Entry]) -> None:
        """Lets go of the readings of entries that the scene has now taken in, or knows to be gone."""
        for entry in entries:
            self.readings.pop(entry.digest, None)

    def refusal(self, handle_id: int, cause: str) -> NextviewError:
        """A handle retries UNAVAILABLE to its deadline, and NOT_FOUND only for a few seconds."""
        if self._sender != handle_id and time.monotonic() - self._sent_at < _ACTIVE_S:
            return Unavailable(f"the scene is being replayed by another process. So far, {cause}")
        return NotFound(cause)


@dataclass(frozen=True)
class Plan:
    ledger: Ledger  # the scene's, with the handle's merged into it
    missing: list[Entry]  # the held entries whose readings nobody has sent
    has_waiting: bool  # whether the waiting ledgers are merged into it too


def plan_restore(current: Ledger, offered: Ledger, waiting: Ledger, readings: Mapping[int, Reading]) -> Plan:
    """With the waiting ledgers if that is complete. Otherwise without, so that they block nobody."""
    alone = merge(current, offered)
    joint = merge(alone, waiting)
    if not _missing(joint, readings):
        return Plan(joint, [], has_waiting=True)
    if not (missing := _missing(alone, readings)):
        return Plan(alone, [], has_waiting=False)
    return Plan(joint, missing, has_waiting=True)


def complete(ledger: Ledger, readings: Mapping[int, Reading], epoch: int, budget: Budget) -> Ledger:
    """Held entries get their readings, or are marked lost. Lost ones whose readings are here come back."""
    ledger = replace(ledger, entries=tuple(_with_reading(entry, readings) for entry in ledger.entries))
    draft = Draft(ledger, epoch)
    for entry in draft.entries(State.LOST):
        if entry.digest in readings:
            draft.update(entry, state=State.HELD, reading=readings[entry.digest])
    if lost := _missing(ledger, readings):
        draft.note_dropped(lost)
        for entry in lost:
            draft.update(entry, state=State.LOST)
    thin(draft, budget)
    return draft.finish()


def describe_missing(missing: Sequence[Entry]) -> str:
    ids = ", ".join(str(entry.id) for entry in missing[:_LISTED_IDS]) + ", ..." * (len(missing) > _LISTED_IDS)
    return (
        f"the server has lost {len(missing):,} of the scene's observations (ids {ids}), and the process that "
        "made them has not sent them again. It does so with its next call. To go on without them, "
        "call accept_loss()"
    )


def _missing(ledger: Ledger, readings: Mapping[int, Reading]) -> list[Entry]:
    return [entry for entry in ledger.held if entry.digest not in readings]


def _with_reading(entry: Entry, readings: Mapping[int, Reading]) -> Entry:
    if entry.state is State.HELD and entry.reading is None:
        entry = replace(entry, reading=readings.get(entry.digest))
    return with_record_in_place(entry)
