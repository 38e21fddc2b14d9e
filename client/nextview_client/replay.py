"""State on the server that this process can rebuild, after a restart, an expiry or a lost reply.

The server counts each writer's edits, and every call says how many the client knows of. When the counts
differ the call fails with NOT_FOUND, and the client sends its log again. So an edit counts once however
often it is retried, and one whose call raised is undone by the next call.
"""

import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from nextview_client.errors import DeadlineExceeded, InvalidRequest, NextviewError, NotFound
from nextview_client.transport import RETRY_PAUSE_S, Transport

T = TypeVar("T")
Handle = TypeVar("Handle", bound="Replayed")

_BATCH_BYTES = 1 << 20
_CLOSE_TIMEOUT_S = 1.0
_WAIT_FOR_WRITER_S = 3.0


@dataclass(frozen=True)
class Call:
    method: str
    request: Any

    @property
    def writer(self) -> Any:
        return getattr(self.request, "candidates", self.request).writer


class Replayed:
    """Opened by `await` or `async with`, and safe to share. Edits take turns; reads run beside them."""

    def __init__(self, transport: Transport, opening_deadline: float, id: str | None = None) -> None:
        self._opening_deadline: float | None = opening_deadline
        self.id = secrets.token_urlsafe(24) if id is None else id
        self._transport, self._lock, self._closed = transport, transport.new_lock(), False
        self._writer_id, self._edits = secrets.randbits(64), 0
        self._backlog: deque[Call] = deque()

    def __await__(self: Handle) -> Generator[Any, None, Handle]:
        return self.__aenter__().__await__()

    async def __aenter__(self: Handle) -> Handle:
        if self._opening_deadline is not None:
            await self._open(self._opening_deadline)
            self._opening_deadline = None
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Frees what the server holds. If it cannot be reached, that expires by itself."""
        was_closed, self._closed = self._closed, True
        if not was_closed and (call := self._closing_call()):
            with suppress(NextviewError):
                deadline = time.monotonic() + _CLOSE_TIMEOUT_S
                await self._transport.call(call.method, call.request, deadline, self.id)

    async def _open(self, deadline: float) -> None:
        opening = self._replay_calls()[0]
        await self._transport.call(opening.method, opening.request, deadline, self.id)

    def _closing_call(self) -> Call | None:
        raise NotImplementedError

    def _replay_calls(self) -> list[Call]:
        """The call that opens the state, then the edits that rebuild it."""
        raise NotImplementedError

    def _is_writer(self) -> bool:
        return True

    async def _read(self, call: Call, deadline: float) -> Any:
        if not self._backlog:
            with suppress(NotFound):
                return await self._send(call, deadline)
        # An edit from another thread also puts the counts out of step, so look again in turn.
        return await self._in_turn(lambda: self._send_in_step(call, deadline), deadline)

    async def _edit(self, make_call: Callable[[], Call], log: Callable[[Any], T], deadline: float) -> T:
        """`make_call`, and then `log` with the reply, run while no other edit can."""

        async def edit() -> T:
            reply = await self._send_in_step(make_call(), deadline)
            result = log(reply)
            self._edits += self._is_writer()
            return result

        return await self._in_turn(edit, deadline)

    async def _in_turn(self, work: Callable[[], Awaitable[T]], deadline: float) -> T:
        if not await self._transport.acquire(self._lock, deadline):
            raise DeadlineExceeded("the deadline passed while an earlier call on the same state was running")
        try:
            return await work()
        finally:
            self._lock.release()

    async def _send_in_step(self, call: Call, deadline: float) -> Any:
        give_up = min(deadline, time.monotonic() + _WAIT_FOR_WRITER_S) - 2 * RETRY_PAUSE_S
        replayed = False
        while True:
            try:
                # A replay that a deadline cut short goes on from where it stopped.
                while self._backlog:
                    step = self._backlog[0]
                    await self._transport.call(step.method, step.request, deadline, self.id)
                    self._backlog.popleft()
                return await self._send(call, deadline)
            except NotFound:
                if replayed or not self._is_writer():
                    if time.monotonic() > give_up:
                        raise
                    await self._transport.pause()
                if self._is_writer():
                    self._plan_replay()
                    replayed = True

    async def _send(self, call: Call, deadline: float) -> Any:
        if self._closed:
            raise InvalidRequest("this scene or keyframe set has been closed")
        if self._is_writer():
            call.writer.id, call.writer.edits = self._writer_id, self._edits
        return await self._transport.call(call.method, call.request, deadline, self.id)

    def _plan_replay(self) -> None:
        calls = self._replay_calls()
        edits = calls[1:]
        # Past any count that a call still on its way could carry or leave behind.
        start = self._edits + 2
        for call, count in zip(calls, (start, *range(start, start + len(edits))), strict=True):
            call.writer.id, call.writer.edits = self._writer_id, count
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
