"""Keyframes' names: the order that they imply, and the text files that hold them."""

import re
from pathlib import Path

from nextview_models.errors import InvalidInput


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts frame9 before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]{1,100})", name))]


def read_lines(path: Path) -> list[str]:
    """Without their ends, or the spaces around them."""
    try:
        return [line.strip(" ") for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path}: not UTF-8 text ({error.reason} at byte {error.start})") from None
