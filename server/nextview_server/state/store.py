"""Scenes or keyframe sets by id, until closed or idle. Nothing lists the ids, and no message names one."""

import re
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

from nextview_client.errors import InvalidRequest, NotFound
from nextview_server.state.quota import Quota

State = TypeVar("State")

_ID = re.compile(r"[\w-]{16,128}", re.ASCII)


@dataclass
class _Entry(Generic[State]):
    state: State
    owner: Hashable
    used_at: float
    nbytes: int = 0


class Store(Generic[State]):
    """For the event loop only."""

    def __init__(self, noun: str, slots: Quota, memory: Quota, on_close: Callable[[State], None]) -> None:
        self._noun, self._slots, self._memory, self._on_close = noun, slots, memory, on_close
        self._entries: dict[str, _Entry[State]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def find(self, id: str) -> State | None:
        if (entry := self._entries.get(id)) is None:
            return None
        entry.used_at = time.monotonic()
        return entry.state

    def get(self, id: str) -> State:
        if (state := self.find(id)) is None:
            raise NotFound(f"no such {self._noun}: it was closed or has expired, or the server has restarted")
        return state

    def open(self, id: str, state: State, owner: Hashable) -> None:
        if not _ID.fullmatch(id):
            raise InvalidRequest(
                f"the id of a {self._noun} is 16 to 128 letters, digits, '-' or '_'. "
                "Whoever knows it can use it, so make it random"
            )
        self._slots.check(owner, 1)
        self._slots.add(owner, 1)
        self._entries[id] = _Entry(state, owner, time.monotonic())

    def check_room(self, id: str, extra_bytes: int) -> None:
        if extra_bytes > 0 and (entry := self._entries.get(id)):
            self._memory.check(entry.owner, extra_bytes)

    def resize(self, id: str, state: State, nbytes: int) -> None:
        if (entry := self._entries.get(id)) and entry.state is state:
            self._memory.add(entry.owner, nbytes - entry.nbytes)
            entry.nbytes = nbytes

    def close(self, id: str) -> None:
        if entry := self._entries.pop(id, None):
            self._slots.add(entry.owner, -1)
            self._memory.add(entry.owner, -entry.nbytes)
            self._on_close(entry.state)

    def expire(self, idle_s: float) -> int:
        idle = [id for id, entry in self._entries.items() if entry.used_at < time.monotonic() - idle_s]
        for id in idle:
            self.close(id)
        return len(idle)
