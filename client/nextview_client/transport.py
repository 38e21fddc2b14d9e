"""One gRPC call with its deadline, retries and errors, over a blocking or an asyncio channel.

The client's logic is written once, as coroutines over a Transport. The blocking transport never suspends,
so its coroutines run to their end without an event loop.
"""

import asyncio
import os
import re
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import grpc

from nextview_client import errors
from nextview_client.codec import as_number
from nextview_client.v1.nextview_pb2_grpc import NextViewStub

T = TypeVar("T")

ROUTING_HEADER = "nextview-scene"
RETRY_PAUSE_S = 0.05
DEFAULT_TIMEOUT_S = 30.0
_FIRST_CONTACT_S = 10.0  # long enough for a server to start, and short enough for a mistyped address
_PING_EVERY_MS = 1000
_SILENCE_MS = 3000
_PATIENT_SILENCE_MS = 30_000
# Older releases of grpcio go by the first option, and newer ones by the second. Each has its own words.
_SILENCE_OPTIONS = ("grpc.keepalive_timeout_ms", "grpc.http2.ping_timeout_ms")
_UNANSWERED_PING = re.compile("(keepalive watchdog|keepalive|ping) timeout")

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),  # http_proxy would capture a server on the robot's own network
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),  # a connection of its own, as the server is fair to each
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # A connection that goes silent, as on a Wi-Fi roam, is given up after an unanswered ping.
    ("grpc.keepalive_time_ms", _PING_EVERY_MS),
    ("grpc.http2.max_pings_without_data", 0),  # or the pings stop during a long call
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.min_reconnect_backoff_ms", _SILENCE_MS),  # in spite of its name, the time that connecting may take
)


@dataclass(frozen=True)
class Tls:
    """PEM files. With none, the server is verified against the system's authorities."""

    ca: str | os.PathLike | None = None  # the authority that signed the server's certificate
    certificate: str | os.PathLike | None = None  # this client's own, for mutual TLS
    key: str | os.PathLike | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        if (self.certificate is None) != (self.key is None):
            raise errors.InvalidRequest("tls: give both certificate and key, or neither")
        paths = (self.ca, self.key, self.certificate)
        return grpc.ssl_channel_credentials(
            *(None if path is None else Path(path).read_bytes() for path in paths)
        )


class Transport:
    """Over grpc.aio."""

    _grpc: Any = grpc.aio

    def __init__(self, address: str, token: str | None, tls: Tls | None, timeout_s: float | None) -> None:
        if token and not (token.isascii() and token.strip().isprintable()):
            raise errors.InvalidRequest("token: only printable ASCII can travel in a header")
        self.address, self.timeout_s, self.closed = address, timeout_s, False
        self._headers = (("authorization", f"Bearer {token.strip()}"),) if token else ()
        self._credentials = None if tls is None else tls.credentials()
        self._channels: set[Any] = set()
        self._stub, self._patience_s = NextViewStub(self._new_channel(_SILENCE_MS)), _FIRST_CONTACT_S
        self._background: set[Any] = set()

    def deadline(self, timeout_s: float | None, default_s: float = DEFAULT_TIMEOUT_S) -> float:
        """When a call that starts now must end, on the monotonic clock."""
        timeout_s = self.timeout_s if timeout_s is None else timeout_s
        seconds = default_s if timeout_s is None else as_number("timeout_s", timeout_s)
        if not 0 < seconds <= 1e6:
            raise errors.InvalidRequest(f"timeout_s: {seconds:g} is not between 0 and a million seconds")
        return time.monotonic() + seconds

    async def call(
        self, method: str, request: Any | Callable[[], Iterator[Any]], deadline: float, route: str = ""
    ) -> Any:
        """Every call is safe to repeat, so an unreachable server is tried again for a while.

        For a streaming method, `request` makes the stream.
        """
        headers = (*self._headers, (ROUTING_HEADER, route)) if route else self._headers
        give_up = min(deadline, time.monotonic() + (self.timeout_s or self._patience_s))
        stub, patient = self._stub, None
        try:
            while not self.closed:
                try:
                    payload = request() if callable(request) else request
                    rpc = getattr(stub, method)
                    reply = await self._finish(
                        rpc(payload, timeout=deadline - time.monotonic(), metadata=headers)
                    )
                    self._patience_s = DEFAULT_TIMEOUT_S
                    return reply
                except grpc.RpcError as failure:
                    error = errors.from_status(failure.code().name, failure.details() or "")
                if not isinstance(error, errors.Unavailable):
                    raise error
                if time.monotonic() + 2 * RETRY_PAUSE_S > give_up:
                    raise errors.Unavailable(f"the nextview server at {self.address} is unavailable: {error}")
                # The link may be slow and not silent, with the pings queued behind this very call.
                if patient is None and _UNANSWERED_PING.search(str(error)):
                    stub = NextViewStub(patient := self._new_channel(_PATIENT_SILENCE_MS))
                await self.pause()
            raise errors.InvalidRequest("the client is closed")
        finally:
            if patient is not None:
                await self._close_channel(patient)

    async def close(self) -> None:
        try:
            await self._join_background()
        finally:
            self.closed = True
            for channel in list(self._channels):
                await self._close_channel(channel)

    def in_background(self, work: Coroutine[Any, Any, None]) -> Any:
        """Starts brief work that its caller does not wait for. `close` does."""
        task = asyncio.ensure_future(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def to_the_end(self, work: Coroutine[Any, Any, None]) -> None:
        """Waits for work that goes on if its caller is cancelled."""
        await asyncio.shield(self.in_background(work))

    async def off_loop(self, work: Callable[[], T]) -> T:
        """For what would hold up an event loop, such as writing a file."""
        return await asyncio.to_thread(work)

    async def pause(self) -> None:
        await asyncio.sleep(RETRY_PAUSE_S)

    def new_lock(self) -> Any:
        return asyncio.Lock()

    async def acquire(self, lock: Any, deadline: float) -> bool:
        if not lock.locked():
            return await lock.acquire()
        try:
            return await asyncio.wait_for(lock.acquire(), deadline - time.monotonic())
        except asyncio.TimeoutError:
            return False

    def _new_channel(self, silence_ms: int) -> Any:
        options = (*_OPTIONS, *((name, silence_ms) for name in _SILENCE_OPTIONS))
        if self._credentials is None:
            channel = self._grpc.insecure_channel(self.address, options)
        else:
            channel = self._grpc.secure_channel(self.address, self._credentials, options)
        self._channels.add(channel)
        return channel

    async def _close_channel(self, channel: Any) -> None:
        self._channels.discard(channel)
        await self._finish(channel.close())

    async def _finish(self, call: Any) -> Any:
        return await call

    async def _join_background(self) -> None:
        if self._background:
            await asyncio.wait(self._background)


class BlockingTransport(Transport):
    """Over plain grpc: each coroutine blocks its thread, and never suspends."""

    _grpc = grpc

    def in_background(self, work: Coroutine[Any, Any, None]) -> Any:
        thread = threading.Thread(target=run_blocking, args=(work,), daemon=True)
        thread.start()
        self._background = {thread, *(other for other in self._background if other.is_alive())}
        return thread

    async def to_the_end(self, work: Coroutine[Any, Any, None]) -> None:
        await work

    async def off_loop(self, work: Callable[[], T]) -> T:
        return work()

    async def pause(self) -> None:
        time.sleep(RETRY_PAUSE_S)

    def new_lock(self) -> Any:
        return threading.Lock()

    async def acquire(self, lock: Any, deadline: float) -> bool:
        return lock.acquire(timeout=max(deadline - time.monotonic(), 0))

    async def _finish(self, call: Any) -> Any:
        return call

    async def _join_background(self) -> None:
        for thread in self._background:
            thread.join()


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine over a BlockingTransport to its end."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return finished.value
    raise RuntimeError(f"{coroutine} awaited something other than its transport")
