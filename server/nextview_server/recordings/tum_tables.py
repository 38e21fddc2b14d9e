"""The two text tables of the TUM layout: timed poses, and timed file names."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nextview_client.errors import InvalidRequest
from nextview_models.errors import InvalidInput
from nextview_server.recordings.trajectory import Trajectory

_POSE_COLUMNS = ["x", "y", "z", "qx", "qy", "qz", "qw"]
_NUMBER = r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?"
_ROW = re.compile(rf"({_NUMBER})[\s,;|]+(.+)")


def read_trajectory(path: Path) -> Trajectory:
    """`timestamp tx ty tz qx qy qz qw`, unless a header puts the last seven in another order."""
    order = list(range(7))
    rows: dict[int, list[float]] = {}
    for number, line in _lines(path):
        names = [name.removeprefix("t") for name in re.findall(r"\w+", line.lower())[-7:]]
        if sorted(names) == sorted(_POSE_COLUMNS):
            order = [names.index(column) for column in _POSE_COLUMNS]
        elif _is_data(path, number, line, started=bool(rows)):
            rows[number] = _pose_row(path, number, line)
    if not rows:
        raise InvalidInput(f"{path}: no row of the form 'timestamp tx ty tz qx qy qz qw'")
    table = np.array(list(rows.values()))[:, [0, *np.add(order, 1)]]
    try:
        return Trajectory.of(table)
    except InvalidRequest as error:
        worst = np.nanargmax(np.abs(np.linalg.norm(table[:, 4:], axis=1) - 1) * table[:, 4:].any(1))
        raise InvalidInput(f"{path}, line {list(rows)[worst]}: {error}") from None


def read_file_list(path: Path) -> dict[float, Path]:
    """`timestamp filename`, with names relative to the list."""
    files: dict[float, Path] = {}
    for number, line in _lines(path):
        if _is_data(path, number, line, started=bool(files)):
            if not (row := _ROW.fullmatch(line)):
                raise InvalidInput(f"{path}, line {number}: expected 'timestamp filename', not {line!r}")
            files[float(row[1].replace(",", "."))] = path.parent / row[2].replace("\\", "/")
    return files


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InvalidInput(f"{path}: not UTF-8 text; save it as UTF-8")
    for number, line in enumerate(text.split("\n"), 1):
        if stripped := line.replace('"', "").strip().strip(",;| \t"):
            yield number, stripped


def _is_data(path: Path, number: int, line: str, started: bool) -> bool:
    """Comments may stand anywhere, and titles and headers above the first row."""
    if re.match(r"[-+]?\.?\d", line):
        return True
    if started and not line.startswith("#"):
        raise InvalidInput(f"{path}, line {number}: expected a timestamp or a # comment, not {line!r}")
    return False


def _pose_row(path: Path, number: int, line: str) -> list[float]:
    text = line.partition("#")[0].strip()
    # Commas separate the columns, unless something else already makes eight: then they are decimal marks.
    cells = re.split(r"\s*[;|]\s*|\s+", text)
    if len(cells) != 8 or any(cell.endswith(",") for cell in cells):
        cells = re.split(r"\s*[,;|]\s*|\s+", text)
    try:
        if len(cells) != 8:
            raise ValueError(f"it has {len(cells)} columns")
        return [float(cell.replace(",", ".")) for cell in cells]
    except ValueError as error:
        raise InvalidInput(
            f"{path}, line {number}: expected 'timestamp tx ty tz qx qy qz qw': {error}"
        ) from None
