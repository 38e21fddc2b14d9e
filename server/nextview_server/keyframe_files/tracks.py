"""A table of tracks: one row for each landmark that a keyframe sees."""

import csv
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.names import natural_order, read_lines

# The plainest first: beside a landmark column, one headed "point" is likely a keypoint's index.
_KEYFRAME = ("keyframe", "kf", "image", "frame", "view")
_LANDMARK = ("landmark", "mappoint", "point3d", "lm", "track", "point")
_SEPARATORS = ",;\t| "
_TITLE_LINES = 50
_NO_LANDMARK = ("", "-", "-1", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]*)?([eE][+-][0-9]{2})?")
_SPOILT = re.compile(r"[0-9]([.,][0-9]{1,5})?E\+[1-9][0-9]|#[A-Z/0]+[!?]")  # by a spreadsheet
_NO_ROW = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*|```.*|(?i:total):?")


@dataclass(frozen=True)
class _Layout:
    first_line: int  # from 0
    separator: str
    headings: tuple[str, ...] = ("keyframe", "landmark")
    keyframe: int = 0
    landmark: int = 1


def read_tracks(path: Path) -> dict[str, list[int]]:
    """Each keyframe's landmarks, numbered from 0. Keyframes are in order of their number, or else name."""
    seen: dict[str, list[str]] = defaultdict(list)
    for keyframe, landmark in _observations(path):
        seen[keyframe].append(landmark)
    distinct = dict.fromkeys(landmark for landmarks in seen.values() for landmark in landmarks)
    real = (name for name in distinct if name.lower() not in _NO_LANDMARK)
    numbers = {name: number for number, name in enumerate(real)}
    if not numbers:
        raise InvalidInput(f"{path}: no keyframe sees a landmark")
    words = [name for name in seen if not _NUMBER.fullmatch(name)]
    if 0 < len(words) <= len(seen) / 2:
        raise InvalidInput(f"{path}: keyframe {words[0]!r} is not a number, but the others are")
    order = sorted(seen, key=natural_order) if words else sorted(seen, key=Decimal)
    return {name: [numbers[landmark] for landmark in seen[name] if landmark in numbers] for name in order}


def _observations(path: Path) -> Iterator[tuple[str, str]]:
    lines = read_lines(path)
    layout = _layout(path, lines)
    rows = csv.reader(lines[layout.first_line :], delimiter=layout.separator, skipinitialspace=True)
    width, tidy = len(layout.headings), functools.cache(_tidy)
    try:
        for cells in rows:
            if not any(cells) or _NO_ROW.fullmatch(cells[0]):
                continue
            if len(cells) != width:
                if any(cells[width:]):
                    raise ValueError(f"{len(cells)} cells, where the table has {width} columns")
                cells += [""] * width
            keyframe = tidy(cells[layout.keyframe])
            if not keyframe:
                raise ValueError("no keyframe")
            if keyframe != layout.headings[layout.keyframe]:  # files joined end to end repeat their headings
                yield keyframe, tidy(cells[layout.landmark])
    except (ValueError, csv.Error) as error:
        raise InvalidInput(f"{path}, line {layout.first_line + rows.line_num}: {error}") from None


def _tidy(cell: str) -> str:
    """One spelling for each id: 12.0 is 12. A zero-padded name, or a timestamp, stays as it is."""
    cell = cell.strip()
    if _SPOILT.fullmatch(cell):
        raise ValueError(f"{cell} is no id, but a spreadsheet's rounding or error; save that column as text")
    if cell.isdecimal() or not _NUMBER.fullmatch(cell):
        return cell
    number = Decimal(cell)
    return str(int(number)) if number == int(number) else cell


def _layout(path: Path, lines: list[str]) -> _Layout:
    """From the line of headings, or else from a first row that is a pair."""
    titled = False
    for number, line in enumerate(lines[:_TITLE_LINES]):
        is_row = bool(line.strip(_SEPARATORS)) and not _NO_ROW.fullmatch(line)
        for separator in _SEPARATORS:
            row = next(csv.reader([line[:4096].lstrip("# ")], delimiter=separator, skipinitialspace=True))
            cells = tuple(cell.strip() for cell in row)
            keyframe, landmark = _column(cells, _KEYFRAME), _column(cells, _LANDMARK)
            if keyframe is not None and landmark is not None and _heads(lines[number + 1 :], separator):
                return _Layout(number + 1, separator, cells, keyframe, landmark)
            if (
                is_row
                and not titled
                and len(cells) > 1
                and _NUMBER.fullmatch(cells[1])
                and not any(cells[2:])
            ):
                return _Layout(number, separator)
        titled |= is_row
    raise InvalidInput(
        f'{path}: expected columns headed "keyframe" and "landmark", or just those two with no headings'
    )


def _column(headings: tuple[str, ...], names: tuple[str, ...]) -> int | None:
    words = [
        re.sub(r"s?(id|name|index)?$", "", re.sub(r"[\W_]", "", heading).lower()) for heading in headings
    ]
    return next((words.index(name) for name in names if name in words), None)


def _heads(below: list[str], separator: str) -> bool:
    """Whether the next line is a row, as it is not under a title that happens to name both columns."""
    following = next((line for line in below if line.strip(_SEPARATORS) and line[0] != "#"), separator + "0")
    return separator in following and any(map(str.isdigit, following.replace("3D", "")))
