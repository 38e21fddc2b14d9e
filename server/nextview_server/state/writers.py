"""How many edits each writer of a keyframe set has made, so that it learns when its copy differs."""

from nextview_client.errors import InvalidRequest, NotFound
from nextview_client.v1.planning_pb2 import Writer

_MOST_WRITERS = 4096


class Writers:
    """Writer 0 stands for every client that keeps no copy, and is not counted."""

    def __init__(self) -> None:
        self._edits: dict[int, int] = {}

    def check(self, writer: Writer) -> None:
        if writer.id and self._edits.get(writer.id, 0) != writer.edits:
            raise NotFound("the server holds other edits than this writer counts: open it again, and replay")
        if len(self._edits) >= _MOST_WRITERS and writer.id and writer.id not in self._edits:
            raise InvalidRequest(f"writer: over the limit of {_MOST_WRITERS:,} writers")

    def count(self, writer: Writer) -> None:
        if writer.id:
            self._edits[writer.id] = writer.edits + 1

    def starts_over(self, writer: Writer) -> bool:
        """False for an opening that was sent twice, or that a later one has overtaken."""
        return bool(writer.id) and writer.edits > self._edits.get(writer.id, 0)

    def start(self, writer: Writer) -> None:
        self._edits[writer.id] = writer.edits
