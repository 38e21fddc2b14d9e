"""How many edits each writer has made, so that a client learns when its log and the server disagree."""

from nextview_client.errors import InvalidRequest, NotFound, Unavailable
from nextview_client.v1.planning_pb2 import Writer

_MOST_WRITERS = 4096


class Writers:
    """Writer 0 stands for every client that keeps no log, and is not counted."""

    def __init__(self) -> None:
        self._edits: dict[int, int] = {}
        self._replay_ends: dict[int, int] = {}

    def check(self, writer: Writer) -> None:
        if writer.id and self._edits.get(writer.id, 0) != writer.edits:
            raise NotFound("the server holds other edits than this writer counts: open it again, and replay")
        self._check_room(writer)

    def check_complete(self) -> None:
        if self._replay_ends:
            raise Unavailable("the scene is being replayed by the process that observes it")

    def is_replaying(self, writer: Writer) -> bool:
        return writer.id in self._replay_ends

    def count(self, writer: Writer) -> None:
        if writer.id:
            self._edits[writer.id] = writer.edits + 1
            if self._replay_ends.get(writer.id) == writer.edits + 1:
                del self._replay_ends[writer.id]

    def starts_over(self, writer: Writer) -> bool:
        """False for an opening that was sent twice, or that a later one has overtaken."""
        return bool(writer.id) and writer.edits > self._edits.get(writer.id, 0)

    def start(self, writer: Writer, replay_edits: int = 0) -> None:
        self._check_room(writer)
        self._edits[writer.id] = writer.edits
        self._replay_ends.pop(writer.id, None)
        if replay_edits:
            self._replay_ends[writer.id] = writer.edits + replay_edits

    def _check_room(self, writer: Writer) -> None:
        if len(self._edits) >= _MOST_WRITERS and writer.id and writer.id not in self._edits:
            raise InvalidRequest(
                f"writer: over the limit of {_MOST_WRITERS:,} writers. Attach once, and keep the handle"
            )
