"""The demo's picture: the scene, what each planner has yet to see after each view, and the errors."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from nextview_models.evaluation.portrait import MISSED_BEYOND, SEEN_TO_MISSED, enlarged, portrait
from nextview_models.evaluation.trial import Trial, Views
from nextview_models.mapping.camera import Camera, facing
from nextview_server.demonstration.race import errors_mm
from nextview_server.figures import save_figure

_COLOURS = {"nextview": "#1c6fd1", "ray casting": "#d97a04", "oracle": "#777777"}
_RIVALS = ("nextview", "ray casting")
_STUDIO = Camera(320, 320, 960.0, 960.0, 159.5, 159.5)
_PORTRAITS = 4


def draw_race(trial: Trial, scans: Mapping[str, Views], path: Path) -> None:
    figure = Figure(figsize=(12, 9), layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.1))
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=(1, 1.45), hspace=0.03).flat
    first, plan, curves = above.subplots(1, 3, width_ratios=(1.1, 0.9, 1.2))
    start, scene = scans["nextview"][:1], trial.scene
    first.imshow(portrait(scene, start, enlarged(scene.camera, 4), scene.poses[start[0]]))
    first.set(title="The first view", xticks=[], yticks=[])
    _draw_plan(plan, trial, scans)
    _draw_errors(curves, trial, scans)
    _draw_progress(below, trial, scans)
    save_figure(figure, path, dpi=100)


def _draw_plan(axes: Axes, trial: Trial, scans: Mapping[str, Views]) -> None:
    places = trial.scene.poses[:, :2, 3]
    axes.plot(*trial.scene.samples[:, :2].T, ".", c="0.25", ms=2)
    axes.plot(*places.T, ".", c="0.8", ms=4)
    for name, size in zip(reversed(_RIVALS), (19, 13), strict=True):
        axes.plot(*places[list(scans[name])].T, "o-", c=_COLOURS[name], lw=0.8, ms=size)
        for number, (x, y) in enumerate(places[list(scans[name])], 1):
            axes.text(x, y, str(number), c="white", ha="center", va="center_baseline", weight="bold")
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(title="The chosen views, from above", xticks=[], yticks=[])


def _draw_errors(axes: Axes, trial: Trial, scans: Mapping[str, Views]) -> None:
    counts = range(1, len(scans["nextview"]) + 1)
    for name, views in scans.items():
        style = "o-" if name in _RIVALS else ":"
        axes.semilogy(counts, errors_mm(trial, views), style, c=_COLOURS[name], lw=2, label=name)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 3, 5)), minor_locator=NullLocator())
    axes.set(title="Error left", xlabel="views", ylabel="RMS, mm", xticks=counts)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)


def _draw_progress(figure: SubFigure, trial: Trial, scans: Mapping[str, Views]) -> None:
    scene, start = trial.scene, scans["nextview"][0]
    x, y, _ = trial.box.center - scene.poses[start, :3, 3]
    azimuth = np.arctan2(y, x) + 0.5
    eye = trial.box.center + 3 * scene.size_m * np.array([np.cos(azimuth), np.sin(azimuth), 0.3])
    behind = facing(eye[None], trial.box.center)[0]
    grid = figure.subplots(2, min(_PORTRAITS, len(scans["nextview"])))
    for name, line in zip(_RIVALS, grid, strict=True):
        for count, (axes, error) in enumerate(zip(line, errors_mm(trial, scans[name]), strict=False), 1):
            axes.imshow(portrait(scene, scans[name][:count], _STUDIO, behind, alone=True))
            axes.set(xlabel=f"after view {count}: {error:.2f} mm", xticks=[], yticks=[], frame_on=False)
        line[0].set_ylabel(name, c=_COLOURS[name], size=15, weight="bold")
    scale = ScalarMappable(Normalize(0, 1000 * MISSED_BEYOND * scene.size_m), SEEN_TO_MISSED)
    figure.colorbar(scale, ax=grid, label="mm to the nearest seen point", extend="max", shrink=0.7, aspect=30)
    figure.suptitle("The far side of the object, as each scan goes on")
