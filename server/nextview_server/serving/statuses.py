"""The one place where an exception becomes a gRPC status."""

import re
from dataclasses import dataclass

from grpc import StatusCode

from nextview_client.errors import NextviewError
from nextview_models.errors import InvalidInput

_LONGEST_DETAILS = 600  # details travel in a header, and gRPC drops a reply whose headers are too long


@dataclass(frozen=True)
class Status:
    code: StatusCode
    details: str


def status_of(error: Exception) -> Status:
    """INTERNAL is a fault of ours. Its details are for the log, and never for the caller."""
    if isinstance(error, NextviewError):
        return Status(StatusCode[error.status], str(error)[:_LONGEST_DETAILS])
    if isinstance(error, InvalidInput):
        return Status(StatusCode.INVALID_ARGUMENT, str(error)[:_LONGEST_DETAILS])
    # torch's are known by their words: on a CPU it raises a plain RuntimeError.
    if isinstance(error, MemoryError) or re.search("out of memory|can't allocate memory", str(error)):
        return Status(
            StatusCode.RESOURCE_EXHAUSTED, "the server ran out of memory on this call. Send less at once"
        )
    return Status(StatusCode.INTERNAL, "the server failed on this call, and its log has the cause")
