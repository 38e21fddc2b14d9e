"""What was seen, where surface is missing, and the candidates by score."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure

from nextview_server.figures import save_figure
from nextview_server.recordings.plan import Plan
from nextview_server.recordings.recording import Recording
from nextview_server.recordings.upright import world_from_level

_MISSING, _BOX, _PATH = "#e8340c", "#d98e04", "#1c6fd1"
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1])


class _Drawing:
    """Everything is held in metres from the target's centre, in axes whose z is up."""

    def __init__(self, plan: Plan, recording: Recording) -> None:
        target, level = plan.target, world_from_level(plan.up)
        center, extents = np.asarray(target.center), np.asarray(target.extents)
        level_from_box = level.T @ (np.eye(3) if target.rotation is None else np.asarray(target.rotation))
        self.scores, self.diagonal_m = plan.scores, float(np.linalg.norm(extents))
        self.gain = plan.scores.coverage_gain if plan.rank_by == "coverage" else plan.scores.q
        self.seen = (np.concatenate(recording.world_points(400_000)) - center) @ level
        self.beyond_box_m = (np.abs(self.seen @ level_from_box) - extents / 2).max(1)
        self.edges = (_CORNERS * extents @ level_from_box.T)[_EDGES]
        self.missing = (np.asarray(plan.scores.missing) - center) @ level
        self.path = (recording.world_from_sensors[:, :3, 3] - center) @ level
        self.candidates = (plan.world_from_candidates[:, :3, 3] - center) @ level
        self.level_from_best = level.T @ plan.world_from_candidates[plan.scores.top_k[0], :3, :3]

    def from_above(self, axes: Axes) -> PathCollection:
        reach = 1.08 * np.abs(self.candidates[:, :2]).max(initial=self.diagonal_m)
        reach = min(max(reach, 1.08 * np.abs(self.path[:, :2]).max()), 2 * reach)
        # A ceiling would hide everything.
        shown = self.seen[
            (np.abs(self.seen) < reach).all(1) & (self.seen[:, 2] < 1.5 * self.edges[..., 2].max())
        ]
        _surface(axes, shown[:, :2], shown[:, 2])
        axes.add_collection(LineCollection(list(self.edges[..., :2]), colors=_BOX, label="target box"))
        axes.scatter(*_xy(self.missing), s=7, c=_MISSING, linewidths=0, label="missing surface")
        axes.plot(*self.path[:, :2].T, ".-", c=_PATH, lw=1, ms=4, label="recorded views")
        axes.plot(*self.path[-1, :2], "s", c=_PATH, ms=8, label="last view")
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", title="From above")
        axes.set(xlabel="m from the target's centre")
        return self._candidates(axes, self.candidates[:, :2])

    def from_best_view(self, axes: Axes) -> None:
        def project(points: np.ndarray) -> np.ndarray:
            return points @ self.level_from_best * (1, -1, -1)

        seen = project(self.seen[self.beyond_box_m < 0.03 * self.diagonal_m])
        _surface(axes, seen[:, :2], seen[:, 2])
        axes.add_collection(LineCollection(list(project(self.edges)[..., :2]), colors=_BOX, linewidths=1))
        axes.scatter(*_xy(project(self.missing)), s=10, c=_MISSING, linewidths=0, alpha=0.8)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set(xticks=[], yticks=[], title="The target from view 1")

    def by_direction(self, axes: Axes) -> None:
        axes.plot(*_degrees(self.path).T, "s", c=_PATH, ms=5, mec="white", mew=0.6, zorder=3.5)
        self._candidates(axes, _degrees(self.candidates))
        axes.set(xlim=(-185, 185), xticks=range(-180, 181, 90), title="By direction from the target")
        axes.set(xlabel="azimuth, degrees", ylabel="elevation, degrees")

    def _candidates(self, axes: Axes, places: np.ndarray) -> PathCollection:
        valid, gain = self.scores.valid, 100 * self.gain
        if not valid.all():
            axes.scatter(*_xy(places[~valid]), s=14, c="0.35", marker="x", linewidths=0.8, label="masked")
        rows = np.flatnonzero(valid)[np.argsort(gain[valid])]
        dots = axes.scatter(*_xy(places[rows]), s=20, c=gain[rows], cmap="viridis", linewidths=0, zorder=3)
        ring = {"boxstyle": "circle,pad=0.2", "facecolor": "white"}
        for rank, row in reversed(list(enumerate(self.scores.top_k, 1))):
            axes.annotate(
                str(rank), places[row], ha="center", va="center", weight="bold", bbox=ring, zorder=4
            )
        return dots


def draw_plan(plan: Plan, recording: Recording, path: Path) -> None:
    drawing = _Drawing(plan, recording)
    figure = Figure(figsize=(14, 8), layout="constrained")
    axes = figure.subplot_mosaic("AB;AC", width_ratios=(1.35, 1), height_ratios=(1.6, 1))
    dots = drawing.from_above(axes["A"])
    drawing.from_best_view(axes["B"])
    drawing.by_direction(axes["C"])
    gain = "coverage added" if plan.rank_by == "coverage" else "share of the squared error removed"
    figure.colorbar(dots, ax=[axes["B"], axes["C"]], label=f"{gain}, %", aspect=35)
    figure.legend(*axes["A"].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(
        f"{plan.scores.status.name.capitalize()}: coverage is "
        f"{plan.scores.coverage:.0%}, with an error of about {plan.scores.error_m * 1000:.1f} mm"
    )
    save_figure(figure, path, dpi=110, bbox_inches="tight")


def _surface(axes: Axes, places: np.ndarray, nearness: np.ndarray) -> None:
    """The nearest reading in each cell of a raster, darker when nearer: far quicker than a marker a point."""
    if len(places) < 2 or not (span := np.ptp(places, axis=0).max()):
        return
    side, low = int(np.clip(len(places) ** 0.5, 100, 400)), places.min(0)
    columns, rows = ((places - low) / span * (side - 1)).astype(int).T
    image = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    np.fmax.at(image, (rows, columns), nearness)
    far, near = np.quantile(nearness, [0.02, 0.98])
    high = low + np.array(image.shape[::-1]) * span / (side - 1)
    shades = {"cmap": "Greys", "vmin": far - 0.45 * (near - far), "vmax": near + 0.4 * (near - far)}
    axes.imshow(image, origin="lower", extent=(low[0], high[0], low[1], high[1]), **shades)
    axes.use_sticky_edges = False


def _xy(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return points[:, 0], points[:, 1]


def _degrees(offsets: np.ndarray) -> np.ndarray:
    x, y, z = offsets.T
    return np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], -1))
