"""The results as a table, and as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from nextview_server.bench.load import Result
from nextview_server.figures import save_figure

# Heading, field and format.
_COLUMNS = (
    ("robots", "robots", "d"),
    ("rows", "candidates", ",d"),
    ("p50 ms", "p50_ms", ".2f"),
    ("p99 ms", "p99_ms", ".2f"),
    ("calls/s", "calls_per_s", ",.0f"),
    ("rows/s", "candidates_per_s", ",.0f"),
    ("batch", "batch_size", ".1f"),
    ("refused", "refused", ",d"),
    ("RAM MiB", "resident_mb", ",.0f"),
    ("GPU MiB", "device_mb", ",.0f"),
)
_WIDTH = 7
HEADING = " ".join(heading.rjust(_WIDTH) for heading, _, _ in _COLUMNS)


def as_row(result: Result) -> str:
    return " ".join(format(getattr(result, name), f">{_WIDTH}{spec}") for _, name, spec in _COLUMNS)


def draw(results: Sequence[Result], title: str, path: Path) -> None:
    figure = Figure(figsize=(12, 4), layout="constrained")
    latency, throughput, memory = figure.subplots(1, 3, sharex=True)
    for robots in sorted({result.robots for result in results}):
        series = sorted((r for r in results if r.robots == robots), key=lambda r: r.candidates)
        rows, p99_ms = [r.candidates for r in series], [r.p99_ms for r in series]
        (line,) = latency.loglog(rows, [r.p50_ms for r in series], "o-", label=f"{robots}")
        latency.plot(rows, p99_ms, "^:", color=line.get_color())
        throughput.loglog(rows, [r.candidates_per_s for r in series], "o-")
        memory.plot(rows, [r.resident_mb for r in series], "o-")
        memory.plot(rows, [r.device_mb or None for r in series], "^:", color=line.get_color())
    latency.set(title="Latency: p50 solid, p99 dotted", ylabel="ms")
    latency.legend(title="robots")
    throughput.set(title="Throughput", ylabel="candidates a second")
    memory.set(title="Server memory: host solid, GPU dotted", ylabel="MiB")
    memory.set_ylim(0, 1.15 * max(1, *(max(r.resident_mb, r.device_mb) for r in results)))
    for axes, labels in ((latency, StrMethodFormatter("{x:g}")), (throughput, EngFormatter(sep=""))):
        axes.yaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=labels, minor_formatter=NullFormatter()
        )
    sizes = sorted({result.candidates for result in results})
    for axes in figure.axes:
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.set_xlabel("candidates in a call")
        axes.grid(alpha=0.3)
    figure.suptitle(title, parse_math=False)
    save_figure(figure, path, dpi=110)
