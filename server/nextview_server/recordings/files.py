"""A recording's files, found in any letter case, and the JSON in them."""

import fnmatch
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nextview_client.errors import InvalidRequest
from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.names import natural_order, read_lines


def find_all(folder: Path, *patterns: str) -> list[Path]:
    """The matches of the first glob that has any, in natural order. Hidden files never match."""
    for pattern in patterns:
        paths = [folder]
        for part in pattern.lower().split("/"):
            paths = [match for path in paths for match in _children(path, part)]
        if paths:
            return sorted(paths, key=lambda path: natural_order(str(path).lower()))
    return []


def find(folder: Path, *patterns: str) -> Path | None:
    return next(iter(find_all(folder, *patterns)), None)


def listed_file(folder: Path, name: str) -> Path:
    """The file that a list in `folder` names, perhaps as Windows would."""
    name = name.replace("\\", "/").removeprefix("./")
    return folder / name if (folder / name).exists() else find(folder, name) or folder / name


def _children(folder: Path, pattern: str) -> list[Path]:
    if not folder.is_dir():
        return []
    if pattern == "..":
        return [folder.resolve().parent]
    return [p for p in folder.iterdir() if fnmatch.fnmatchcase(p.name.lower(), pattern) and p.name[0] != "."]


def read_json(path: Path) -> Any:
    try:
        return json.loads("\n".join(read_lines(path)))
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{path}: not JSON: {error}") from None


@contextmanager
def reading(place: Path | str) -> Iterator[None]:
    """Names the place when parsed data lacks a field, or has one of the wrong kind."""
    try:
        yield
    except InvalidInput:
        raise
    except KeyError as error:
        raise InvalidInput(f"{place}: {error} is missing") from None
    except (AttributeError, IndexError, InvalidRequest, TypeError, ValueError) as error:
        raise InvalidInput(f"{place}: {error}") from None


def numbers(fields: Any, key: str, *shape: int) -> np.ndarray:
    """The field as an array of this shape, row by row. For use within `reading`."""
    try:
        return np.array(fields[key], np.float64).reshape(shape)
    except (TypeError, ValueError):
        raise ValueError(f"expected {key!r} with {np.prod(shape, dtype=int)} numbers") from None
