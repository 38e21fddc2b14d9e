"""A live set that runs far past its limit, which is lowered here."""

import numpy as np
import pytest
from benchmarks.culling.peers import variances
from benchmarks.culling.sequences import incidence, simulate
from scipy.sparse.csgraph import connected_components

from nextview_models.culling import CullOptions, Descriptors, Landmarks, LiveKeyframes, forgetting, limits
from nextview_models.errors import InvalidInput

LIMIT, VIEWS = 60, 400
PATHS = {
    path: Descriptors.of(simulate(VIEWS, path, dimensions=256).descriptors) for path in ("laps", "corridor")
}


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    for module in (limits, forgetting):
        monkeypatch.setattr(module, "MAX_VIEWS", LIMIT)


def run(live, views, options, step=2):
    for end in range(step, len(views) + 1, step):
        live.add(range(end - step, end), views.take(np.arange(end - step, end)))
        yield end, live.cull(options)


@pytest.mark.parametrize("step", [2, 25])
@pytest.mark.parametrize(("path", "tau"), [("laps", 0.5), ("corridor", 0.25)])
def test_the_bound_covers_every_view_ever_culled(path, tau, step):
    live, views, culled = LiveKeyframes(), PATHS[path], []
    kernel = views.cosines(views)
    for end, report in run(live, views, CullOptions(tau, "minimax", min_keyframes=0), step):
        culled += report.culled.tolist()
        assert len(live) <= LIMIT and report.kept.tolist() == sorted({*range(end)} - {*culled})
        bound = max(report.worst_unexplained, live.forgotten.worst_unexplained)
        assert variances(kernel[:end, :end], report.kept).max() - 1e-7 <= bound <= tau + 1e-6
    assert len(live) + live.forgotten.culled + live.forgotten.archived == VIEWS
    assert (live.forgotten.archived > 0) == (path == "corridor") and len(report.kept) < VIEWS / 4


def test_views_that_the_forgotten_do_not_need_may_still_go():
    live, views = LiveKeyframes(), PATHS["laps"].take(np.arange(100))
    *_, (_, before) = run(live, views, CullOptions(0.4, min_keyframes=25))
    assert live.forgotten.culled and len(before.kept) == 25
    assert len(live.cull(CullOptions(0.4, min_keyframes=0)).kept) < 15
    assert live.forgotten.worst_unexplained <= 0.4


def test_archiving_does_not_split_the_graph():
    live, views = LiveKeyframes(), Landmarks(tuple(10 * row + np.arange(40) for row in range(200)))
    *_, (_, report) = run(live, views, CullOptions(keep=5))
    seen = incidence(list(views.rows))
    linked = (seen @ seen.T).toarray() >= 15
    assert live.forgotten.archived and connected_components(linked)[0] == 1
    assert connected_components(linked[np.ix_(report.kept, report.kept)])[0] == 1


@pytest.mark.parametrize(
    "lose", [lambda live: live.cull(CullOptions(keep=2)), lambda live: live.remove(live.forgotten.pinned[:1])]
)
def test_the_promise_lapses_when_a_pinned_view_goes(lose):
    live = LiveKeyframes()
    list(run(live, PATHS["laps"].take(np.arange(100)), CullOptions(0.4), 10))
    assert 0 < live.forgotten.worst_unexplained <= 0.4
    lose(live)
    live.cull(CullOptions(0.4))
    assert live.forgotten.worst_unexplained == 1


def test_views_that_were_let_go_of_may_still_be_named():
    live, views = LiveKeyframes(), PATHS["corridor"]
    *_, (_, report) = run(live, views, CullOptions(0.25), 20)
    archived, forgotten = report.kept[1], min({*range(VIEWS)} - {*report.kept})
    live.update([archived, forgotten], views.take(np.arange(2)))
    with pytest.raises(InvalidInput, match="duplicate"):
        live.add([archived], views.take(np.arange(1)))
    with pytest.raises(InvalidInput, match=f"unknown id {VIEWS}"):
        live.remove([archived, VIEWS])
    assert archived in live.cull(CullOptions(0.25, protected=[forgotten], window=[archived])).kept
    live.remove([archived, forgotten])
    assert archived not in live.cull(CullOptions(0.25)).kept


def test_large_descriptors_fill_a_set_sooner(monkeypatch):
    for module in (limits, forgetting):
        monkeypatch.setattr(module, "MAX_FEATURE_VALUES", 20 * 256)
    live = LiveKeyframes()
    assert max(len(live) for _ in run(live, PATHS["corridor"], CullOptions(min_keyframes=2), 5)) <= 20
