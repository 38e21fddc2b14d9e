"""What surrounds every handler: the token check, parsing, status codes and the call's metrics."""

import asyncio
import contextlib
import hmac
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
from google.protobuf import descriptor, message, message_factory
from structlog.typing import FilteringBoundLogger

from nextview_client.errors import InvalidRequest, Unauthenticated
from nextview_client.v1 import nextview_pb2
from nextview_server.serving.metrics import Metrics
from nextview_server.serving.statuses import status_of
from nextview_server.state.quota import Quota

SERVICE = nextview_pb2.DESCRIPTOR.services_by_name["NextView"]

# Takes the request, or a stream of them, and the caller's connection.
Handler = Callable[[Any, str], Awaitable[message.Message]]

# A client's own timer may cancel its call just before ours would.
_DEADLINE_SLACK_S = 0.01
_SMALL_BYTES = 1 << 18
_COPIES = 3  # of a request in progress: its bytes, its message and its arrays
_UNCOUNTED = contextlib.nullcontext()


class Edge:
    def __init__(
        self, token: str | None, in_progress: Quota, metrics: Metrics, log: FilteringBoundLogger
    ) -> None:
        self._token = token.encode() if token else None
        self._in_progress, self._metrics, self._log = in_progress, metrics, log

    def handlers(self, *services: object) -> dict[str, grpc.RpcMethodHandler]:
        """Each RPC goes to the service with a method of its name: EvaluateQH to evaluate_qh."""
        handlers = {}
        for method in SERVICE.methods:
            name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", method.name).lower()
            (handler,) = (getattr(service, name) for service in services if hasattr(service, name))
            kind = (
                grpc.stream_unary_rpc_method_handler
                if method.client_streaming
                else grpc.unary_unary_rpc_method_handler
            )
            handlers[method.name] = kind(self._wrap(method, handler))
        return handlers

    def _wrap(self, method: descriptor.MethodDescriptor, handler: Handler) -> Callable[..., Awaitable[bytes]]:
        request_type = message_factory.GetMessageClass(method.input_type)
        parse = _parse_stream if method.client_streaming else _parse
        count = self._metrics.call_counter(
            "client_stream" if method.client_streaming else "unary", SERVICE.full_name, method.name
        )

        async def handle(data: Any, context: grpc.aio.ServicerContext) -> bytes:
            started, code = time.perf_counter(), grpc.StatusCode.OK
            try:
                if self._token:
                    _authenticate(context, self._token)
                caller = context.peer()
                large = not method.client_streaming and len(data) > _SMALL_BYTES
                with self._in_progress.hold(caller, _COPIES * len(data)) if large else _UNCOUNTED:
                    return (await handler(parse(request_type, data), caller)).SerializeToString()
            except asyncio.CancelledError:
                remaining_s = context.time_remaining()
                late = remaining_s is not None and remaining_s < _DEADLINE_SLACK_S
                code = grpc.StatusCode.DEADLINE_EXCEEDED if late else grpc.StatusCode.CANCELLED
                raise
            except Exception as error:
                status = status_of(error)
                code = status.code
                if code is grpc.StatusCode.INTERNAL:
                    self._log.error("call failed", method=method.name, exc_info=error)
                else:
                    self._log.debug("call refused", method=method.name, code=code.name, cause=status.details)
                context.set_code(code)
                context.set_details(status.details)
                return b""
            finally:
                count(code, time.perf_counter() - started)

        return handle


def _authenticate(context: grpc.aio.ServicerContext, token: bytes) -> None:
    header = next((value for key, value in context.invocation_metadata() or () if key == "authorization"), "")
    scheme, _, given = str(header).partition(" ")
    if not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(errors="replace"), token)):
        raise Unauthenticated("this server needs its bearer token, and the call's is missing or wrong")


def _parse(request_type: type[message.Message], data: bytes) -> message.Message:
    try:
        return request_type.FromString(data)
    except (message.DecodeError, UnicodeDecodeError):
        raise InvalidRequest(f"the request is not a {request_type.DESCRIPTOR.full_name} message") from None


async def _parse_stream(
    request_type: type[message.Message], stream: AsyncIterator[bytes]
) -> AsyncIterator[Any]:
    async for data in stream:
        yield _parse(request_type, data)
