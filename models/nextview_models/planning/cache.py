"""What is derived from scenes, least recently used out. All of it can be rebuilt from their records."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

# A detector whose box jitters names a new target on every call. It must not push out other scenes' maps.
ITEMS_A_SCENE = 32


class SceneCache:
    """Items have `nbytes`. Nothing is kept for the scene None."""

    def __init__(self, capacity_bytes: int) -> None:
        self.nbytes, self._capacity, self._lock = 0, capacity_bytes, threading.Lock()
        self._items: OrderedDict[tuple[Hashable, Hashable], tuple[Any, int]] = OrderedDict()
        self._room: dict[Hashable, int] = {}  # of the scenes that may keep more than ITEMS_A_SCENE

    def make_room(self, scene: Hashable, targets: int) -> None:
        """A route asks for its targets in turn, so with too little room each would push out the next."""
        if scene is not None and targets >= ITEMS_A_SCENE:
            with self._lock:
                self._room[scene] = targets + 1  # and the obstacles

    def get(self, scene: Hashable, name: Hashable) -> Any:
        with self._lock:
            if (scene, name) not in self._items:
                return None
            self._items.move_to_end((scene, name))
            return self._items[scene, name][0]

    def take(self, scene: Hashable, name: Hashable) -> Any:
        """Removes the item, to be changed in place: a failure halfway then leaves nothing stale here."""
        with self._lock:
            return self._pop((scene, name))

    def put(self, scene: Hashable, name: Hashable, item: Any) -> None:
        if scene is None:
            return
        with self._lock:
            self._pop((scene, name))
            for key in self._keys_of(scene)[: 1 - self._room.get(scene, ITEMS_A_SCENE)]:
                self._pop(key)
            self._items[scene, name] = item, item.nbytes
            self.nbytes += item.nbytes
            while self.nbytes > self._capacity:
                self._pop(next(iter(self._items)))

    def forget(self, scene: Hashable) -> None:
        with self._lock:
            self._room.pop(scene, None)
            for key in self._keys_of(scene):
                self._pop(key)

    def _keys_of(self, scene: Hashable) -> list[tuple[Hashable, Hashable]]:
        return [key for key in self._items if key[0] == scene]

    def _pop(self, key: tuple[Hashable, Hashable]) -> Any:
        item, nbytes = self._items.pop(key, (None, 0))
        self.nbytes -= nbytes
        return item
