"""The tables that `nextview evaluate` prints."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from nextview_models.evaluation.report import Report, columns_of, number

_SHOWN = {
    "scans": ("nextview", "occlusion-aware", "rear-side", "oracle", "blind views"),
    "stopping": (),
    "trouble": (),
    "ranking": ("Spearman", "top-1 hit", "top-3 hit", "regret", "regret ratio"),
    "closed_loop": (),
    "rri_calibration": (),
    "generators": (),
    "invariance": (),
    "lookahead": ("ray casting", "one-step", "Q_H", "lookahead oracle", "recovery from one-step"),
}


def print_summary(report: Report) -> None:
    """The main table of each part, in columns that fit a terminal."""
    console = Console()
    for topic, table in report.tables.items():
        if topic.key in _SHOWN or topic.key.startswith("stress"):
            names = _SHOWN.get(topic.key) or columns_of(table)
            columns = (Column(name, justify="right") for name in names)
            shown = Table(
                Column(no_wrap=True), *columns, title=topic.title, title_justify="left", box=box.SIMPLE_HEAD
            )
            for row, cells in table.items():
                shown.add_row(row, *(number(cells[n].value, topic) if n in cells else "" for n in names))
            console.print(shown)
