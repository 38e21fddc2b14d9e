"""Everything that the client raises. Each class carries the gRPC status that stands for it on the wire."""

from typing import ClassVar


class NextviewError(Exception):
    """The root of all the client's errors. Raised as itself, it is a fault in the server."""

    status: ClassVar[str] = "INTERNAL"


class InvalidRequest(NextviewError, ValueError):
    """The caller got something wrong. The message names the field and the cause, and nothing changed."""

    status = "INVALID_ARGUMENT"


class NotFound(InvalidRequest):
    """The server holds no such scene or keyframe set, and this process cannot replay it."""

    status = "NOT_FOUND"


class Unauthenticated(NextviewError):
    """The token is missing or wrong."""

    status = "UNAUTHENTICATED"


class Overloaded(NextviewError):
    """The server has no room for this work now. It can be sent again later."""

    status = "RESOURCE_EXHAUSTED"


class Unavailable(NextviewError, ConnectionError):
    """The server could not be reached in time, or needs a restart."""

    status = "UNAVAILABLE"


class DeadlineExceeded(NextviewError, TimeoutError):
    """The server did not answer before the deadline."""

    status = "DEADLINE_EXCEEDED"


_BY_STATUS = {
    error.status: error
    for error in (InvalidRequest, NotFound, Unauthenticated, Overloaded, Unavailable, DeadlineExceeded)
}


def from_status(status: str, details: str) -> NextviewError:
    # gRPC itself refuses an oversized message with the status of overload, but sending it again cannot help.
    if status == Overloaded.status and "larger than max" in details:
        return InvalidRequest(f"the request is over the server's limit on message size: {details}")
    # A server that is stopping cancels the calls that it has not yet begun.
    if status == "CANCELLED":
        return Unavailable(details)
    if status == DeadlineExceeded.status:
        return DeadlineExceeded(f"no answer before the deadline, which timeout_s sets ({details})")
    if status in _BY_STATUS:
        return _BY_STATUS[status](details)
    return NextviewError(f"{status}: {details}")
