"""The order in which named frames were taken."""

import re


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts frame9 before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
