"""This process's copy of a scene's ledger, and the readings that it has sent to that scene."""

import hashlib
import threading
from collections import deque
from collections.abc import Iterable

from nextview_client.codec import U64, unpack
from nextview_client.v1 import planning_pb2 as pb

_HELD, _LOST = pb.LedgerEntry.STATE_HELD, pb.LedgerEntry.STATE_LOST
_MOST_UNCERTAIN = 16


def reading_of(observation: pb.Observation, digest: int = 0) -> pb.Reading:
    """The observation without its id and pose, which the ledger keeps. Give `digest` if it is known."""
    bare = pb.Observation()
    bare.CopyFrom(observation)
    bare.ClearField("id")
    bare.ClearField("world_from_sensor")
    data = bare.SerializeToString()
    digest = digest or int.from_bytes(hashlib.sha256(data).digest()[:8], "little")
    return pb.Reading(digest=digest, observation=data)


class LedgerCopy:
    """Follows the changes in every reply. Safe to share between threads."""

    def __init__(self) -> None:
        self.epoch = 0  # of the scene that it follows; 0 while the server may lack what it has
        self.revision = 0
        self._lock = threading.Lock()
        # Copies, by `added_ns`: a part of a message keeps the whole message in memory.
        self._entries: dict[int, pb.LedgerEntry] = {}
        self._seen: list[tuple[int, int]] = []
        self._dropped_ids: dict[int, None] = {}  # an ordered set, as replies may overlap
        self._dropped_span: list[int] = []
        self._readings: dict[int, pb.Reading] = {}  # by digest
        # Of observations that a server since lost may have taken. Another handle may have seen them there.
        self._uncertain: deque[pb.Reading] = deque(maxlen=_MOST_UNCERTAIN)
        self._in_flight: pb.Reading | None = None

    def write_position(self, handle: pb.Handle) -> bool:
        """Says in a request what this copy has. False if it must be restored first."""
        with self._lock:
            handle.epoch, handle.revision = self.epoch, self.revision
            return self.epoch != 0

    def follow(self, ledger: pb.Ledger) -> bool:
        """Takes in the ledger of a reply. False if the scene has been lost since, so that it is of no use."""
        with self._lock:
            if ledger.epoch == self.epoch and ledger.revision > self.revision:
                self._apply(ledger)
            return ledger.epoch == self.epoch

    def adopt(self, ledger: pb.Ledger, readings: Iterable[pb.Reading] = ()) -> None:
        """Starts again from a whole ledger."""
        with self._lock:
            self._readings.update((reading.digest, reading) for reading in readings)
            self.epoch = ledger.epoch
            self._apply(ledger)

    def detach(self) -> None:
        with self._lock:
            self.epoch = 0

    def hold(self, reading: pb.Reading) -> None:
        """Keeps the reading of an observation that is about to be sent, until `settle`."""
        with self._lock:
            self._in_flight = self._readings[reading.digest] = reading

    def settle(self, certain: bool) -> None:
        """Call when the last edit's fate is in this copy. It is not `certain` if a lost server had a part."""
        with self._lock:
            if self._in_flight is not None and not certain:
                self._uncertain.append(self._in_flight)
            self._in_flight = None
            self._release_readings()

    def whole(self) -> tuple[pb.Ledger, dict[int, pb.Reading]]:
        """The ledger, and this process's readings by digest."""
        with self._lock:
            ledger = pb.Ledger(
                revision=self.revision, dropped_ids=self._dropped_ids, dropped_span=self._dropped_span
            )
            ledger.entries.extend(self._entries[added_ns] for added_ns in sorted(self._entries))
            for writer, number in self._seen:
                ledger.seen.add(writer=writer, number=number)
            return ledger, dict(self._readings)

    def has_id(self, id: int) -> bool:
        with self._lock:
            return any(entry.id == id for entry in self._entries.values()) or id in self._dropped_ids

    def _apply(self, ledger: pb.Ledger) -> None:
        if not ledger.changes_only:
            self._entries, self._dropped_ids = {}, {}
        if ledger.HasField("remaining"):
            remaining = set(unpack("ledger.remaining", ledger.remaining, U64).tolist())
            self._entries = {key: entry for key, entry in self._entries.items() if key in remaining}
        for changed in ledger.entries:
            entry, earlier = pb.LedgerEntry(), self._entries.get(changed.added_ns)
            entry.CopyFrom(changed)
            if earlier is not None and earlier.HasField("remains") and not changed.HasField("remains"):
                entry.remains.CopyFrom(earlier.remains)
            self._entries[entry.added_ns] = entry
        self._seen = [(edit.writer, edit.number) for edit in ledger.seen]
        self._dropped_ids.update(dict.fromkeys(ledger.dropped_ids))
        self.revision, self._dropped_span = ledger.revision, ledger.dropped_span[:]
        self._release_readings()

    def _release_readings(self) -> None:
        """Keeps them to what the scene holds, so that the scene's budget bounds them."""
        needed = {entry.digest for entry in self._entries.values() if entry.state in (_HELD, _LOST)}
        needed.update(
            reading.digest for reading in (*self._uncertain, self._in_flight) if reading is not None
        )
        self._readings = {digest: reading for digest, reading in self._readings.items() if digest in needed}
