"""Prints the tables behind the advice in docs/culling.md.

python -m benchmarks.culling.advice [CSV tracks or COLMAP models ...]
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from benchmarks.culling import peers
from benchmarks.culling.sequences import PATHS, incidence, simulate
from benchmarks.culling.tables import print_table
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nextview_models.culling import (
    KERNEL_OBJECTIVES,
    CullOptions,
    Descriptors,
    Landmarks,
    LiveKeyframes,
    Matrix,
    cull,
)
from nextview_server.keyframe_files.formats import read_keyframes

_VIEWS = 1000


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    kernel: np.ndarray
    seen: sparse.csr_array
    tau: float
    tracks: Landmarks | None = None

    def kept(self, centered: bool = False, **options: object) -> np.ndarray:
        return cull(Matrix(self.kernel), CullOptions(self.tau, **options), centered=centered).kept

    def worst(self, kept: np.ndarray) -> str:
        return f"{peers.variances(self.kernel, kept).max():.3f}"

    def worst_and_mean(self, kept: np.ndarray) -> str:
        return f"{self.worst(kept)} / {np.delete(peers.variances(self.kernel, kept), kept).mean():.3f}"

    def lost(self, kept: np.ndarray) -> str:
        """The share of landmarks that no kept view sees: a measure that owes nothing to the kernel."""
        return f"{np.mean(self.seen[kept].sum(0) == 0):.1%}"


def load_cases(files: list[str]) -> list[Case]:
    sequences = {path: simulate(_VIEWS, path) for path in PATHS}
    cases = [Case(path, each.kernel, incidence(each.landmarks), 0.3) for path, each in sequences.items()]
    for path in map(Path, files):
        views = read_keyframes(path).views
        assert isinstance(views, Landmarks), f"{path} holds no tracks"
        cases.append(Case(path.stem, views.cosines(views), incidence(list(views.rows)), 0.7, views))
    return cases


def by_budget(case: Case) -> list[object]:
    return [len(case.kernel), case.tau, *(len(case.kept(objective=name)) for name in KERNEL_OBJECTIVES)]


def by_count(case: Case) -> list[object]:
    count = len(case.kept())
    return [
        count,
        *(case.worst_and_mean(case.kept(objective=name, keep=count)) for name in KERNEL_OBJECTIVES),
    ]


def raw_and_centred(case: Case) -> list[object]:
    raw = case.kept()
    centred = case.kept(centered=True, keep=len(raw))
    return [len(raw), len(case.kept(centered=True)), case.lost(raw), case.lost(centred)]


def against_peers(case: Case, count: int, *others: np.ndarray) -> list[object]:
    choices = [case.kept(objective=name, keep=count) for name in KERNEL_OBJECTIVES[:2]]
    choices += [peers.every_kth(len(case.kernel), count), peers.farthest_points(case.kernel, count), *others]
    return [count, *(f"{case.worst(kept)} / {case.lost(kept)}" for kept in choices)]


def against_the_rule(case: Case) -> list[object]:
    kept = peers.ninety_percent_rule(case.seen)
    return against_peers(case, len(kept), kept)


def for_slam(case: Case, tracks: Landmarks) -> list[object]:
    """Culls live to a third of the views, and gives landmarks lost / parts of the graph / worst view."""

    def culled_live(**options: object) -> np.ndarray:
        live = LiveKeyframes()
        for view in range(len(tracks)):
            live.add([view], tracks.take(np.array([view])))
            kept = live.cull(CullOptions(keep=count, **options)).kept
        return kept

    def figures(kept: np.ndarray) -> str:
        linked = (case.seen[kept] @ case.seen[kept].T) >= CullOptions.min_shared
        return f"{case.lost(kept)} / {connected_components(linked)[0]} / {case.worst(kept)}"

    count = len(tracks) // 3
    choices = [culled_live(objective=objective) for objective in ("landmarks", "minimax", "unique")]
    choices += [culled_live(min_shared=0), peers.every_kth(len(tracks), count)]
    return [case.name, " ".join(str(len(kept)) for kept in choices), *map(figures, choices)]


def slack(path: str, lowered: float) -> list[object]:
    """Culls after each view, the first 300 at tau 0.4, and follows those then over budget."""
    sequence, live = simulate(2 * _VIEWS, path), LiveKeyframes()
    kernel, peak = sequence.kernel, np.zeros(0)
    for view, descriptor in enumerate(sequence.descriptors):
        live.add([view], Descriptors.of([descriptor]))
        report = live.cull(CullOptions(0.4 if view < 300 else lowered))
        if view == 299:
            before = peers.variances(kernel[:300, :300], report.kept)
            over = np.flatnonzero(before > lowered)
            peak = before[over]
        elif view > 299:
            now = live.unexplained(Descriptors.of(sequence.descriptors[over]))
            peak = np.maximum(peak, now)
    rise = f"{(peak - before[over]).max():+.3f}"
    return [path, lowered, len(over), rise, f"{before.max():.3f}", f"{peak.max():.3f}", np.sum(now > lowered)]


def main(files: list[str]) -> None:
    cases = load_cases(files)
    print_table(
        "Tracks culled live to a third: landmarks lost / parts of the graph / worst view",
        ["Sequence", "Kept", "landmarks", "minimax", "unique", "unique, min_shared 0", "Every k-th"],
        (for_slam(case, case.tracks) for case in cases if case.tracks),
    )
    rivals = ["Views", *KERNEL_OBJECTIVES[:2], "Every k-th", "Farthest point"]
    for title, headings, row in (
        ("Views kept within a budget", ["Views", "tau", *KERNEL_OBJECTIVES], by_budget),
        ("Count-driven: worst / mean unexplained", ["Views", *KERNEL_OBJECTIVES], by_count),
        (
            "Raw against centred",
            ["Kept, raw", "Kept, centred", "Lost, raw", "Lost, centred"],
            raw_and_centred,
        ),
        ("At the 90% rule's count: worst / landmarks lost", [*rivals, "90% rule"], against_the_rule),
        (
            "At the budget's count: worst / landmarks lost",
            rivals,
            lambda case: against_peers(case, len(case.kept())),
        ),
    ):
        print_table(title, ["Sequence", *headings], ([case.name, *row(case)] for case in cases))
    print_table(
        "After tau is lowered from 0.4",
        ["Sequence", "To", "Over budget", "Largest rise", "Worst before", "Worst ever", "Still over"],
        (slack(path, tau) for path in PATHS for tau in (0.3, 0.2)),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
