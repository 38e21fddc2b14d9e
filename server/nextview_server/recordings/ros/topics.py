"""A bag's messages by topic and type."""

from collections.abc import Collection, Iterator
from typing import Any

from rosbags.highlevel import AnyReader

from nextview_models.errors import InvalidInput


class Topics:
    def __init__(self, reader: AnyReader) -> None:
        self._reader = reader
        self.types = {c.topic: c.msgtype for c in reader.connections if c.msgcount}

    def of_type(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def read(self, topic: str, only: Collection[int] | None = None) -> Iterator[Any]:
        """The topic's messages in recorded order: all, or those with the given numbers."""
        connections = [c for c in self._reader.connections if c.topic == topic]
        for number, (connection, _, data) in enumerate(self._reader.messages(connections)):
            if only is None or number in only:
                yield self._reader.deserialize(data, connection.msgtype)

    def first(self, topic: str) -> Any:
        return next(self.read(topic))


def pick(flag: str, given: str | None, allowed: list[str], likely: list[str], what: str) -> str:
    """The topic that the user named, or the only likely one."""
    if given is None and len(likely) == 1:
        return likely[0]
    if given is None:
        raise InvalidInput(
            f"the bag has {len(likely)} topics of {what}. Give {flag}: {', '.join(likely or allowed)}"
        )
    for topic in allowed:
        if topic.lstrip("/") == given.lstrip("/"):
            return topic
    raise InvalidInput(f"{flag}: the bag has no {what} on {given}. It has: {', '.join(allowed) or 'none'}")
