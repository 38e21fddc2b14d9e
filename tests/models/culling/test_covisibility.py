"""Culls of landmark ids against their definition, worked out with sets."""

import numpy as np
import pytest
from benchmarks.culling.peers import variances
from scipy.sparse.csgraph import connected_components

from nextview_models.culling import (
    OBJECTIVES,
    CullOptions,
    Descriptors,
    Landmarks,
    LiveKeyframes,
    Stop,
    cull,
    kept_against_tau,
)
from nextview_models.errors import InvalidInput


def tracks(seed, count):
    """Along a ring with gaps, so that the graph has several parts, cycles and cut vertices."""
    rng = np.random.default_rng(seed)
    starts = rng.integers(0, 9 * count, count)
    return [
        {*(start + rng.choice(60, rng.integers(30, 60), replace=False)) % (9 * count)} for start in starts
    ]


def landmarks(seen):
    return Landmarks.of([list(ids) for ids in seen])


def parts(seen, views, min_shared):
    shared = np.array([[len(seen[a] & seen[b]) for a in views] for b in views])
    return connected_components(shared >= min_shared)[0]


def splits(seen, alive, view, min_shared=15):
    others = [other for other in alive if other != view]
    return parts(seen, others, min_shared) > parts(seen, alive, min_shared)


@pytest.mark.parametrize("objective", ["unique", "landmarks"])
@pytest.mark.parametrize("seed", range(3))
def test_every_cull_is_the_best_that_keeps_the_bound_and_the_graph(objective, seed):
    seen, tau, alive = tracks(seed, 30), 0.85, list(range(30))
    kernel = landmarks(seen).cosines(landmarks(seen))
    report = cull(landmarks(seen), CullOptions(tau, objective, min_keyframes=0))

    def rank(view):
        others = [other for other in alive if other != view]
        after = variances(kernel, others)
        lost = len(seen[view].difference(*(seen[other] for other in others)))
        return (
            (lost if objective == "landmarks" else after[view], after[view]) if after.max() <= tau else None
        )

    for view, score in zip(report.culled, report.score, strict=True):
        best = next(
            other for other in sorted(filter(rank, alive[1:-1]), key=rank) if not splits(seen, alive, other)
        )
        assert (view, score) == (best, pytest.approx(rank(best)[0]))
        alive.remove(view)
    within_bound = list(filter(rank, alive[1:-1]))
    assert len(report.culled) > 5 and all(splits(seen, alive, view) for view in within_bound)
    assert report.stop == (Stop.MIN_SHARED if within_bound else Stop.BUDGET)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("centered", [False, True])
def test_a_live_set_stops_short_of_its_count_only_where_the_graph_would_split(objective, centered):
    seen, live, kept = tracks(7, 150), LiveKeyframes(centered), []
    for end in (130, 140, 150):
        new = range(len(live), end)
        live.add(new, landmarks(seen[new.start : end]))
        before = [*kept, *new]
        report = live.cull(CullOptions(objective=objective, keep=3, min_shared=8, max_per_call=end - 90))
        kept = report.kept.tolist()
        assert parts(seen, kept, 8) <= parts(seen, before, 8)
    assert report.stop == Stop.MIN_SHARED and all(splits(seen, kept, view, 8) for view in kept[1:-1])


@pytest.mark.parametrize(
    ("min_shared", "tau", "culled", "stop"),
    [
        (15, 0.9, [], Stop.MIN_SHARED),
        (15, 0.1, [], Stop.BUDGET),
        (16, 0.9, [1], Stop.NO_CANDIDATES),
        (0, 0.9, [1], Stop.NO_CANDIDATES),
    ],
)
def test_a_link_takes_exactly_min_shared_landmarks(min_shared, tau, culled, stop):
    chain = Landmarks.of([range(30), range(15, 45), range(30, 60)])
    report = cull(chain, CullOptions(tau, min_keyframes=0, min_shared=min_shared))
    assert (report.culled.tolist(), report.stop) == (culled, stop)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_curve_is_what_a_cull_at_each_tau_keeps(objective):
    views, taus = landmarks(tracks(1, 80)), [0.3, 0.5, 0.7, 0.9, 0.99]
    expected = [len(cull(views, CullOptions(tau, objective), history=[5]).kept) for tau in taus]
    assert kept_against_tau(views, CullOptions(objective=objective), taus, history=[5]) == expected


def test_the_landmarks_objective_is_refused_without_landmarks():
    views, options, live = Descriptors.of(np.eye(3)), CullOptions(objective="landmarks"), LiveKeyframes()
    live.add(range(3), views)
    for call in (lambda: cull(views, options), lambda: live.cull(options)):
        with pytest.raises(InvalidInput, match="landmark ids"):
            call()
