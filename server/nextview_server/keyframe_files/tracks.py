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

_KEYFRAME = re.compile(r"(keyframe|kf|frame|image|view)s?(id|name|index)?")
_LANDMARK = re.compile(r"(landmark|lm|mappoint|point|point3d|track)s?(id|name|index)?")
_SEPARATORS = ",;\t| "
_TITLE_LINES = 50
_NO_LANDMARK = ("", "-", "-1", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]*)?|-?[0-9]\.[0-9]{18}e[+-][0-9]{2}")  # the second is savetxt's
_ROUNDED = re.compile(r"[0-9][.,][0-9]+[eE]\+[0-9]{2}")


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
    numbers = {name: number for number, name in enumerate(distinct) if name.lower() not in _NO_LANDMARK}
    if not numbers:
        raise InvalidInput(f"{path}: no keyframe sees a landmark")
    words = [name for name in seen if not _NUMBER.fullmatch(name)]
    if 0 < len(words) <= len(seen) / 2:
        raise InvalidInput(
            f"{path}: keyframe {words[0]!r} is no number, as others are; is it a note or a total?"
        )
    order = sorted(seen, key=natural_order) if words else sorted(seen, key=Decimal)
    return {name: [numbers[landmark] for landmark in seen[name] if landmark in numbers] for name in order}


def _observations(path: Path) -> Iterator[tuple[str, str]]:
    lines = read_lines(path)
    layout = _layout(path, lines)
    rows = csv.reader(lines[layout.first_line :], delimiter=layout.separator, skipinitialspace=True)
    width, tidy = len(layout.headings), functools.cache(_tidy)
    try:
        for cells in rows:
            if not any(cells) or cells[0].startswith("#"):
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
    if not _NUMBER.fullmatch(cell):
        if _ROUNDED.fullmatch(cell):
            raise ValueError(
                f"{cell} looks like an id that a spreadsheet has rounded; save that column as text"
            )
        return cell
    return str(int(number)) if "." in cell and (number := Decimal(cell)) == int(number) else cell


def _layout(path: Path, lines: list[str]) -> _Layout:
    """From the line of headings, or else from the first pair of numbers if only comments are above it."""
    titled = False
    for number, line in enumerate(lines[:_TITLE_LINES]):
        for separator in _SEPARATORS:
            row = next(csv.reader([line[:4096].lstrip("# ")], delimiter=separator, skipinitialspace=True))
            cells = tuple(cell.strip() for cell in row)
            words = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
            keyframes, landmarks = (
                [i for i, word in enumerate(words) if kind.fullmatch(word)] for kind in (_KEYFRAME, _LANDMARK)
            )
            if keyframes and landmarks and _heads(lines[number + 1 :], separator):
                return _Layout(number + 1, separator, cells, keyframes[0], landmarks[0])
            if not titled and line[:1] != "#" and len(cells) == 2 and _NUMBER.fullmatch(cells[1]):
                return _Layout(number, separator)
        titled |= line[:1] not in ("", "#")
    raise InvalidInput(
        f'{path}: expected columns headed "keyframe" and "landmark", or just those two with no headings'
    )


def _heads(below: list[str], separator: str) -> bool:
    """Whether the next line is a row, as it is not under a title that happens to name both columns."""
    following = next((line for line in below if line.strip(_SEPARATORS) and line[0] != "#"), separator + "0")
    return separator in following and any(map(str.isdigit, following.replace("3D", "")))
