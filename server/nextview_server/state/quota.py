"""A limited resource, of which no one connection may hold more than half."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from nextview_client.errors import Overloaded


class Quota:
    def __init__(self, limit: int, what: str) -> None:
        self.used, self._limit, self._what = 0, limit, what
        self._held: dict[Hashable, int] = {}

    def check(self, caller: Hashable, amount: int) -> None:
        if self.used + amount > self._limit:
            raise Overloaded(f"the server is at its limit of {self._limit:,} {self._what}")
        if self._held.get(caller, 0) + amount > (self._limit + 1) // 2:
            raise Overloaded(
                f"one connection may hold only half of the server's {self._limit:,} {self._what}"
            )

    def add(self, caller: Hashable, amount: int) -> None:
        """Unchecked. A negative amount gives some back."""
        self.used += amount
        if held := self._held.pop(caller, 0) + amount:
            self._held[caller] = held

    @contextmanager
    def hold(self, caller: Hashable, amount: int) -> Iterator[None]:
        self.check(caller, amount)
        self.add(caller, amount)
        try:
            yield
        finally:
            self.add(caller, -amount)
