"""A bag's messages by topic and type."""

import functools
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from nextview_models.errors import InvalidInput

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_DAMAGED = (rosbag1.ReaderError, rosbag2.ReaderError, sqlite3.Error, UnicodeDecodeError)


class UnreadableTopic(InvalidInput):
    """A message does not fit its type."""


class Topics:
    """Only standard types are read, by their standard definitions, so other types do no harm."""

    def __init__(self, reader: rosbag1.Reader | rosbag2.Reader) -> None:
        self._reader = reader
        ros1 = isinstance(reader, rosbag1.Reader)
        self._deserialize = _ros1_types().deserialize_ros1 if ros1 else _ros2_types().deserialize_cdr
        self.types = {c.topic: c.msgtype for c in reader.connections if c.msgcount}

    def of_type(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def read(self, topic: str, only: Collection[int] | None = None) -> Iterator[Any]:
        """The topic's messages in recorded order: all, or those with the given numbers."""
        connections = [c for c in self._reader.connections if c.topic == topic]
        for number, (_, _, data) in enumerate(self._reader.messages(connections)):
            if only is None or number in only:
                try:
                    yield self._deserialize(data, self.types[topic])
                except (SerdeError, UnicodeDecodeError) as error:
                    raise UnreadableTopic(f"message {number} of {topic} is damaged: {error}") from None

    def first(self, topic: str) -> Any:
        return next(self.read(topic))

    def firsts(self, *types: str) -> dict[str, Any]:
        """The first message of each topic of these types, where it can be read."""
        messages = {}
        for topic in self.of_type(*types):
            with suppress(UnreadableTopic):
                messages[topic] = self.first(topic)
        return messages


@contextmanager
def open_bag(path: Path) -> Iterator[Topics]:
    try:
        with rosbag1.Reader(path) if path.suffix.lower() == ".bag" else rosbag2.Reader(path) as reader:
            yield Topics(reader)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    except _DAMAGED as error:
        raise InvalidInput(f"{path}: damaged, or not a ROS bag: {error}") from None


@functools.cache
def _ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    for name in TF_TYPES:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store


@functools.cache
def _ros2_types() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def pick(flag: str, given: str | None, allowed: list[str], likely: list[str], what: str) -> str:
    """The topic that the user named, or the only likely one."""
    if given is None and len(likely) == 1:
        return likely[0]
    if given is None:
        raise InvalidInput(
            f"the bag has {len(likely)} topics of {what}. Give {flag}: {', '.join(likely or allowed)}"
        )
    for spelling in (str, str.lower):
        for topic in allowed:
            if spelling(topic.lstrip("/")) == spelling(given.lstrip("/")):
                return topic
    raise InvalidInput(f"{flag}: the bag has no {what} on {given}. It has: {', '.join(allowed) or 'none'}")
