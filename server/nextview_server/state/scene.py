"""A scene on the server: its present ledger, and what makes each handle's edit count once or not at all."""

import asyncio
import secrets
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextview_models.mapping.records import Record
from nextview_server.state.ledger import EditId, Entry, Ledger
from nextview_server.state.replay import Replay

_REMEMBERED_HANDLES = 256
_REMEMBERED_DROPS = 1024


@dataclass(frozen=True)
class LastEdit:
    id: EditId
    request_type: type | None = None  # None if the edit was abandoned
    reply: Any = None  # for a retry


@dataclass(frozen=True)
class _Undo:
    edit: EditId
    before: Ledger


class Scene:
    """For the event loop only. Whoever edits it holds `lock`. Readers take `ledger`, which never changes."""

    def __init__(self, up: np.ndarray, checked: bool, cache_key: Hashable | None) -> None:
        self.up, self.checked, self.cache_key = up, checked, cache_key
        self.epoch = 1 + secrets.randbits(63)
        self.is_open = False  # until then it is only a place for a replay to arrive
        self.ledger, self.replay, self.lock = Ledger(), Replay(), asyncio.Lock()
        self.cleared_records = 0  # how many there were when their conventions were last found sound
        self._last_edits: dict[int, LastEdit] = {}  # by handle
        self._undo: _Undo | None = None
        self._drops: dict[int, int] = {}  # the digests of the latest dropped observations, by id

    @property
    def records(self) -> tuple[Record, ...]:
        return self.ledger.records

    @property
    def nbytes(self) -> int:
        return self.ledger.nbytes + self.replay.nbytes

    def last_edit(self, handle_id: int) -> LastEdit | None:
        return self._last_edits.get(handle_id)

    def commit(self, ledger: Ledger, edit: LastEdit | None = None) -> None:
        self._undo = _Undo(edit.id, self.ledger) if edit else None
        if edit:
            self._remember(edit)
        self._use(ledger)

    def reveal(self, to: EditId | None = None) -> Ledger:
        """The ledger, to answer a call from. Any call but the latest edit itself makes that edit final."""
        if self._undo and self._undo.edit != to:
            self._undo = None
        return self.ledger

    def abandon(self, edit: EditId) -> None:
        """Takes the edit back if it is not final, and keeps it from arriving late."""
        if self._undo and self._undo.edit == edit:
            self._use(self._undo.before)
            self._undo = None
        if (last := self.last_edit(edit.writer)) is None or last.id <= edit:
            self._remember(LastEdit(edit))

    def note_drops(self, entries: Iterable[Entry]) -> None:
        self._drops.update((entry.id, entry.digest) for entry in entries)
        while len(self._drops) > _REMEMBERED_DROPS:
            del self._drops[next(iter(self._drops))]

    def has_dropped(self, id: int, digest: int) -> bool:
        """For a client without a handle, whose retry may hold an observation that its first try dropped."""
        return self._drops.get(id) == digest

    def _use(self, ledger: Ledger) -> None:
        if ledger.rewritten_at != self.ledger.rewritten_at or ledger.revision < self.ledger.revision:
            self.cleared_records = 0
        self.ledger = ledger

    def _remember(self, edit: LastEdit) -> None:
        self._last_edits.pop(edit.id.writer, None)
        self._last_edits[edit.id.writer] = edit
        if len(self._last_edits) > _REMEMBERED_HANDLES:
            del self._last_edits[next(iter(self._last_edits))]
