"""What scenes and keyframe sets share: opening, closing, and edits that take turns."""

import secrets
import time
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from nextview_client.errors import DeadlineExceeded, InvalidRequest, NextviewError
from nextview_client.transport import RETRY_PAUSE_S, Transport

T = TypeVar("T")
AnyHandle = TypeVar("AnyHandle", bound="Handle")

_CLOSE_TIMEOUT_S = 1.0
_WAIT_FOR_WRITERS_S = 3.0


@dataclass(frozen=True)
class Call:
    method: str
    request: Any


class Handle:
    """Opened by `await` or `async with`, and safe to share. Edits take turns; reads run beside them."""

    def __init__(self, transport: Transport, opening_deadline: float, id: str | None = None) -> None:
        self._opening_deadline: float | None = opening_deadline
        self.id = secrets.token_urlsafe(24) if id is None else id
        self._transport, self._lock, self._closed = transport, transport.new_lock(), False

    def __await__(self: AnyHandle) -> Generator[Any, None, AnyHandle]:
        return self.__aenter__().__await__()

    async def __aenter__(self: AnyHandle) -> AnyHandle:
        if self._opening_deadline is not None:
            try:
                await self._open(self._opening_deadline)
            except BaseException:
                # The server may have opened it, and a caller that was cancelled has no handle to close.
                if call := self._closing_call():
                    self._transport.in_background(self._free(call))
                raise
            self._opening_deadline = None
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Frees what the server holds. If it cannot be reached, that expires by itself."""
        was_closed, self._closed = self._closed, True
        if not was_closed and (call := self._closing_call()):
            await self._transport.to_the_end(self._free(call))

    async def _open(self, deadline: float) -> None:
        raise NotImplementedError

    def _closing_call(self) -> Call | None:
        raise NotImplementedError

    async def _free(self, call: Call) -> None:
        with suppress(NextviewError):
            await self._transport.call(
                call.method, call.request, time.monotonic() + _CLOSE_TIMEOUT_S, self.id
            )

    async def _call(self, call: Call, deadline: float) -> Any:
        if self._closed:
            raise InvalidRequest("this scene or keyframe set has been closed")
        return await self._transport.call(call.method, call.request, deadline, self.id)

    async def _in_turn(self, work: Callable[[], Awaitable[T]], deadline: float) -> T:
        if not await self._transport.acquire(self._lock, deadline):
            raise DeadlineExceeded("the deadline passed while an earlier call on the same state was running")
        try:
            return await work()
        finally:
            self._lock.release()


def end_of_waiting(deadline: float) -> float:
    """When to stop waiting for lost state to come back, in time to say so before the deadline."""
    return min(deadline, time.monotonic() + _WAIT_FOR_WRITERS_S) - 2 * RETRY_PAUSE_S
