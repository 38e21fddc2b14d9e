"""A picture of a cull: the kernel with its survivors, and how many views each budget keeps."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nextview_models.culling import CullOptions, CullReport, Features, Matrix
from nextview_server.figures import save_figure

_MOST_PIXELS = 800
_KEPT = "#d62728"


def draw_cull(
    views: Matrix | Features, options: CullOptions, report: CullReport, curve: dict[float, int], path: Path
) -> None:
    """`report` names views by row, and `curve` gives the number kept at each tau."""
    figure = Figure(figsize=(12, 5.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1.1, 1))
    _draw_kernel(left, views, report.kept.tolist())
    right.plot(list(curve), list(curve.values()), marker=".", label=options.objective)
    tau = options.tau if options.keep is None else report.worst_unexplained
    right.plot(
        min(tau, 1), len(report.kept), "o", color=_KEPT, label=f"this cull: {len(report.kept):,} views"
    )
    right.set(xlabel="tau: the most that a culled view is left unexplained", ylabel="views kept", xlim=(0, 1))
    right.set(title="Views kept against tau", ylim=(0, 1.05 * max(len(views), 1)))
    if len(views) > 300:
        right.set(ylim=(max(min(*curve.values(), len(report.kept)), 1) / 1.5, 1.5 * len(views)), yscale="log")
        right.yaxis.set_major_formatter("{x:,.0f}")
    right.grid(alpha=0.3, which="both")
    right.legend()
    save_figure(figure, path, dpi=120)


def _draw_kernel(axes: Axes, views: Matrix | Features, kept: Sequence[int]) -> None:
    n = len(views)
    rows = np.linspace(0, n - 1, min(n, _MOST_PIXELS)).round().astype(np.int64)
    upper = (
        views.similarities(rows)[0]
        if isinstance(views, Matrix)
        else views.take(rows).cosines(views.take(rows))
    )
    kernel = np.triu(upper) + np.triu(upper, 1).T
    image = axes.imshow(
        kernel, cmap="Blues", vmin=kernel.min(initial=0), vmax=1, extent=(-0.5, n - 0.5, n - 0.5, -0.5)
    )
    axes.scatter(kept, kept, s=14 if len(kept) < 150 else 4, color=_KEPT, linewidths=0, label="kept")
    axes.vlines(kept, 0, 0.03, transform=axes.get_xaxis_transform(), color=_KEPT, linewidth=0.8)
    axes.set(title=f"{len(kept):,} of {n:,} views kept (red)", xlabel="view, oldest first", ylabel="view")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    axes.figure.colorbar(image, ax=axes, label="similarity")
