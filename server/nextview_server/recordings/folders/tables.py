"""Text tables, however they were saved: any separator, decimal commas, titles, comments and empty rows."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextview_models.errors import InvalidInput

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.I)
_POSE_COLUMNS = 7
_UNIT = re.compile(r"\s*[\[(][^\])]*[\])]")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @property
    def numbers(self) -> list[float]:
        """NaN for a cell that is no number."""
        return [float(cell.replace(",", ".")) if is_number(cell) else np.nan for cell in self.cells]


@dataclass(frozen=True)
class Table:
    path: Path
    headings: list[str]  # the lines of text before or among the rows: titles, comments, and perhaps a header
    rows: list[Row]

    def columns(self, columns: list[int], expected: str, rows: list[Row] | None = None) -> np.ndarray:
        """(rows, columns) numbers. `expected` describes a sound row, for the error."""
        rows = self.rows if rows is None else rows
        for row in rows:
            if len(row.cells) <= max(columns):
                raise self.error(row, f"expected {expected}: it has {len(row.cells)} columns")
            if wrong := [row.cells[column] for column in columns if not is_number(row.cells[column])]:
                raise self.error(row, f"expected {expected}: {wrong[0]!r} is no number")
        return np.array([[float(row.cells[c].replace(",", ".")) for c in columns] for row in rows])

    def error(self, row: Row, cause: str) -> InvalidInput:
        return InvalidInput(f"{self.path}, line {row.line}: {cause}")


def read_table(path: Path, fewest_numbers: int) -> Table:
    """Above the first row, a line with fewer than `fewest_numbers` numbers is a heading."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InvalidInput(f"{path}: not UTF-8 text; save it as UTF-8")
    table = Table(path, [], [])
    for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
        row = Row(number, split_cells(line.partition("#")[0]))
        count = sum(map(is_number, row.cells))
        if not any(row.cells) or line in table.headings:
            table.headings.extend([line] if "#" in line else [])
        elif count >= fewest_numbers or (table.rows and count):
            table.rows.append(row)
        elif table.rows:
            raise table.error(row, f"expected numbers or a # comment, not {line!r}")
        else:
            table.headings.append(line)
    return table


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def split_cells(line: str) -> list[str]:
    """Commas separate the cells, unless something else already does: then they are decimal marks."""
    separator = next((mark for mark in ";|\t" if mark in line.strip()), None)
    if separator is None and "," in line:
        words = line.split()
        spaced = len(words) > 1 and all("," not in word or is_number(word.strip('"')) for word in words)
        separator = None if spaced and not any(word.endswith(",") for word in words) else ","
    if separator in (None, "\t") and '"' not in line:
        return [cell.rstrip(",") for cell in line.split()]
    cells = [
        cell.strip()
        for cell in next(csv.reader([line.strip()], delimiter=separator or " ", skipinitialspace=True), [])
    ]
    while cells and not cells[-1]:
        cells.pop()
    # A spreadsheet takes a row with spaces for one cell, and saves it so, with any other columns after it.
    words = cells[0].split() if cells else []
    is_header = len(words) >= _POSE_COLUMNS
    is_row = len(words) > 1 and is_number(words[0]) and (is_number(words[1]) or "." in words[1])
    return words + cells[1:] if is_header or is_row else cells


def column_names(heading: str) -> list[str]:
    """In lower case, without units, or a lead such as "# format:"."""
    return split_cells(_UNIT.sub("", heading.lower().rpartition(":")[2].replace("#", "")))


def read_matrix(path: Path, side: int) -> np.ndarray:
    """(3 or 4, side): a matrix that is written row by row, or on one line."""
    table = read_table(path, fewest_numbers=3)
    rows = [[float(cell.replace(",", ".")) for cell in row.cells if is_number(cell)] for row in table.rows]
    if len(rows) == 1 and len(rows[0]) in (9, 12, 16):
        rows = np.reshape(rows[0], (-1, 3 if len(rows[0]) == 9 else 4)).tolist()
    if len(rows) not in (3, 4) or min(map(len, rows)) < side:
        raise InvalidInput(f"{path}: expected a {side}x{side} matrix, row by row")
    return np.array([row[:side] for row in rows])
