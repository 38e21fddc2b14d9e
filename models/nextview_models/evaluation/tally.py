"""Measurements, kept by scene, and their means with confidence intervals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

_RESAMPLES = 2000
_FEWEST_SCENES = 3


@dataclass(frozen=True)
class Topic:
    """One table of the report."""

    key: str
    title: str
    note: str
    rows: tuple[str, ...] = ()  # their order; others follow as they were first measured
    charts: tuple[tuple[str, ...], ...] = ()  # the columns of each chart
    largest: bool = False  # the worst case, not the mean


@dataclass(frozen=True)
class Figure:
    """`low` and `high` bound a 95% interval, where there is one."""

    value: float
    low: float | None
    high: float | None
    scenes: int


Ratio = tuple[float, float]
Table = dict[str, dict[str, Figure]]  # by row, then column


class Tally:
    """What one scene gave."""

    def __init__(self) -> None:
        self.cells: dict[tuple[Topic, str, str], list[Ratio]] = defaultdict(list)

    def add(self, topic: Topic, row: str, columns: Mapping[str, float | Ratio]) -> None:
        """A figure is the sum of its numerators over the sum of its denominators. A plain number's is 1."""
        for column, value in columns.items():
            self.cells[topic, row, column].append(value if isinstance(value, tuple) else (float(value), 1.0))


def pooled(values: np.ndarray) -> Ratio:
    """Adds each of `values` to a mean."""
    return float(values.sum()), float(values.size)


def summarise(tallies: Sequence[Tally]) -> dict[Topic, Table]:
    by_scene = defaultdict(list)
    for tally in tallies:
        for cell, ratios in tally.cells.items():
            by_scene[cell].append(np.max(ratios, 0) if cell[0].largest else np.sum(ratios, 0))
    tables: dict[Topic, Table] = {}
    for (topic, row, column), sums in by_scene.items():
        table = tables.setdefault(topic, {name: {} for name in topic.rows})
        if figure := _figure(np.array(sums), topic.largest):
            table.setdefault(row, {})[column] = figure
    return {topic: {row: cells for row, cells in table.items() if cells} for topic, table in tables.items()}


def _figure(sums: np.ndarray, largest: bool) -> Figure | None:
    """Whole scenes are resampled, as the states and rows of one scene are not independent."""
    top, bottom = sums.T
    if not bottom.sum() > 1e-9:
        return None
    value, count = float(top.max() if largest else top.sum() / bottom.sum()), len(sums)
    if not largest and count >= _FEWEST_SCENES:
        draws = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
        tops, bottoms = top[draws].sum(1), bottom[draws].sum(1)
        # A ratio whose denominator may well be zero has no bounds.
        if (usable := bottoms > 1e-9).mean() > 0.975:
            low, high = np.quantile(tops[usable] / bottoms[usable], [0.025, 0.975])
            return Figure(value, float(low), float(high), count)
    return Figure(value, None, None, count)


def bin_names(edges: Sequence[float], unit: str = "") -> tuple[str, ...]:
    """The names of the bins that np.digitize gives for these edges."""
    middle = (f"{low:g} to {high:g}{unit}" for low, high in pairwise(edges))
    return (f"under {edges[0]:g}{unit}", *middle, f"{edges[-1]:g}{unit} or more")
