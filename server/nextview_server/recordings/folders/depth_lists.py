"""A folder's depth images, each with its stamp: the time or the frame number that names it."""

import re
from pathlib import Path

from nextview_server.recordings.files import find_all
from nextview_server.recordings.folders.tables import is_number, read_table

_IMAGES = (".png", ".tif", ".tiff", ".pgm", ".npy")
_STAMP = re.compile(r"(\d+(?:\.\d+)?)\D*$")
_FILE_NAME = re.compile(r".*\.[a-z]{3,4}", re.I)


def stamp_of(path: Path) -> float | None:
    """The last number in its name."""
    found = _STAMP.search(path.stem)
    return float(found[1]) if found else None


def by_stamp(paths: list[Path]) -> dict[float, Path]:
    return {stamp: path for path in paths if (stamp := stamp_of(path)) is not None}


def find_images(folder: Path, *patterns: str) -> dict[float, Path]:
    """Of the first glob that matches any numbered images."""
    for pattern in patterns:
        if images := by_stamp([p for p in find_all(folder, pattern) if p.suffix.lower() in _IMAGES]):
            return images
    return {}


def read_depth_list(path: Path) -> dict[float, str]:
    """Rows of `timestamp filename`, as in TUM's depth.txt."""
    table = read_table(path, fewest_numbers=1)
    names: dict[float, str] = {}
    for row in table.rows:
        last = next((i for i, cell in enumerate(row.cells) if _FILE_NAME.fullmatch(cell)), None)
        if last is None and not names:
            continue  # a title with a number in it
        if last is None:
            raise table.error(row, f"expected 'timestamp filename', not {' '.join(row.cells)!r}")
        numbers = [column for column, cell in enumerate(row.cells) if is_number(cell)]
        # Beside an index, the time is the number with decimals.
        time = next((column for column in numbers if not row.cells[column].isdecimal()), numbers[0])
        # Spaces in a name split it, so it starts at the first cell with a folder in it.
        first = next((i for i, cell in enumerate(row.cells[:last]) if "/" in cell or "\\" in cell), last)
        names[row.numbers[time]] = " ".join(row.cells[first : last + 1])
    return names
