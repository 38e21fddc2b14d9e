"""State with one writer, which can rebuild it after a restart, an expiry or a lost reply: a keyframe set.

The server counts the writer's edits, and every call says how many the client knows of. When the counts
differ the call fails with NOT_FOUND, and the client sends its log again. So an edit counts once however
often it is retried, and one whose call raised is undone by the next call.
"""

import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from nextview_client.errors import NotFound
from nextview_client.handle import Call, Handle, end_of_waiting
from nextview_client.transport import Transport

T = TypeVar("T")

_BATCH_BYTES = 1 << 20


class Replayed(Handle):
    def __init__(self, transport: Transport, opening_deadline: float) -> None:
        super().__init__(transport, opening_deadline)
        self._writer_id, self._edits = secrets.randbits(64), 0
        self._backlog: deque[Call] = deque()

    async def _open(self, deadline: float) -> None:
        await self._call(self._replay_calls()[0], deadline)

    def _replay_calls(self) -> list[Call]:
        """The call that opens the state, then the edits that rebuild it."""
        raise NotImplementedError

    async def _read(self, call: Call, deadline: float) -> Any:
        if not self._backlog:
            with suppress(NotFound):
                return await self._send(call, deadline)
        # An edit from another thread also puts the counts out of step, so look again in turn.
        return await self._in_turn(lambda: self._send_in_step(call, deadline), deadline)

    async def _edit(self, make_call: Callable[[], Call], log: Callable[[Any], T], deadline: float) -> T:
        """`make_call`, and then `log` with the reply, run while no other edit can."""

        async def edit() -> T:
            result = log(await self._send_in_step(make_call(), deadline))
            self._edits += 1
            return result

        return await self._in_turn(edit, deadline)

    async def _send_in_step(self, call: Call, deadline: float) -> Any:
        give_up, replayed = end_of_waiting(deadline), False
        while True:
            try:
                # A replay that a deadline cut short goes on from where it stopped.
                while self._backlog:
                    await self._call(self._backlog[0], deadline)
                    self._backlog.popleft()
                return await self._send(call, deadline)
            except NotFound:
                if replayed:
                    if time.monotonic() > give_up:
                        raise
                    await self._transport.pause()
                self._plan_replay()
                replayed = True

    async def _send(self, call: Call, deadline: float) -> Any:
        call.request.writer.id, call.request.writer.edits = self._writer_id, self._edits
        return await self._call(call, deadline)

    def _plan_replay(self) -> None:
        calls = self._replay_calls()
        edits = calls[1:]
        # Past any count that a call still on its way could carry or leave behind.
        start = self._edits + 2
        for call, count in zip(calls, (start, *range(start, start + len(edits))), strict=True):
            call.request.writer.id, call.request.writer.edits = self._writer_id, count
        self._edits, self._backlog = start + len(edits), deque(calls)


def in_batches(items: Iterable[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Runs of at most `most` items, and about a mebibyte."""
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and (total + size(item) > _BATCH_BYTES or len(batch) == most):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch
