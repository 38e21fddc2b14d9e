"""The report's pictures, as PNG bytes. They hold no text of the user's."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nextview_models.evaluation.contest import POSES
from nextview_models.evaluation.portrait import enlarged, portrait
from nextview_models.evaluation.run import Blunder
from nextview_models.evaluation.tally import Table, Topic
from nextview_models.evaluation.trial import Case

_COLOURS = ("#1c6fd1", "#d97a04", "#2a9d6f", "#8a63c7", "#777777")


def topic_chart(topic: Topic, table: Table) -> bytes:
    """A line of dots for each row, with their intervals."""
    height = 0.9 + len(table) * (0.14 + 0.08 * max(map(len, topic.charts)))
    figure = Figure(figsize=(11, height), layout="constrained")
    for axes, columns in zip(
        figure.subplots(1, len(topic.charts), sharey=True, squeeze=False)[0], topic.charts, strict=True
    ):
        _dots(axes, table, columns)
    return _png(figure)


def _dots(axes: Axes, table: Table, columns: tuple[str, ...]) -> None:
    for index, (column, colour) in enumerate(zip(columns, _COLOURS, strict=False)):
        shift = 0.7 * ((index + 0.5) / len(columns) - 0.5)
        cells = {line + shift: row[column] for line, row in enumerate(table.values()) if column in row}
        axes.plot([cell.value for cell in cells.values()], list(cells), "o", c=colour, ms=5, label=column)
        for line, cell in cells.items():
            if cell.low is not None and cell.high is not None:
                axes.plot([cell.low, cell.high], [line, line], c=colour, lw=1.3)
    for line in range(0, len(table), 2):
        axes.axhspan(line - 0.5, line + 0.5, color="#f3f5f7", lw=0, zorder=0)
    axes.set(yticks=range(len(table)), yticklabels=list(table), ylim=(len(table) - 0.5, -0.5))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    axes.grid(axis="x", color="0.88")
    axes.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=5,
        frameon=False,
        handletextpad=0,
        columnspacing=0.8,
    )


def blunder_picture(case: Case, blunder: Blunder) -> bytes:
    trial = case.trial(POSES)
    scene, true = trial.scene, trial.rri(blunder.views, blunder.rows)
    chosen, best = blunder.predicted.argmax(), true.argmax()
    shown = {
        "The newest view": blunder.views[-1],
        f"Chosen: RRI {true[chosen]:.2f}": blunder.rows[chosen],
        f"Best: RRI {true[best]:.2f}": blunder.rows[best],
    }
    figure = Figure(figsize=(11, 2.7), layout="constrained")
    *frames, scatter = figure.subplots(1, 4)
    for axes, (title, row) in zip(frames, shown.items(), strict=True):
        axes.imshow(portrait(scene, blunder.views, enlarged(scene.camera, 2), scene.poses[row]))
        axes.set(title=title, xticks=[], yticks=[])
    scatter.axline((0, 0), slope=1, c="0.8", lw=1)
    scatter.plot(blunder.predicted, true, ".", c="0.5")
    for index, label, colour in zip((chosen, best), ("chosen", "best"), _COLOURS, strict=False):
        scatter.plot(blunder.predicted[index], true[index], "o", c=colour, label=label)
    scatter.set(xlabel="predicted RRI", ylabel="true RRI", xlim=(-0.03, 1), ylim=(-0.03, 1))
    scatter.legend(frameon=False, handletextpad=0)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()
