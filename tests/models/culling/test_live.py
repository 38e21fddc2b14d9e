from unittest.mock import Mock

import numpy as np
import pytest
from benchmarks.culling.peers import variances
from benchmarks.culling.sequences import simulate

from nextview_models.culling import (
    KERNEL_OBJECTIVES,
    MAX_VIEWS,
    OBJECTIVES,
    Cancelled,
    CullOptions,
    Descriptors,
    Landmarks,
    LiveKeyframes,
    cull,
    live_kernel,
)
from nextview_models.errors import InvalidInput

SEQUENCE = simulate(200, "wander", dimensions=256)
KINDS = {"descriptors": Descriptors.of(SEQUENCE.descriptors), "landmarks": Landmarks.of(SEQUENCE.landmarks)}


def views(rows, kind="descriptors"):
    return KINDS[kind].take(np.array(rows, int))


@pytest.mark.parametrize("objective", KERNEL_OBJECTIVES)
@pytest.mark.parametrize("windowed", [False, True])
def test_every_earlier_cull_keeps_its_guarantee(objective, windowed):
    live, kernel = LiveKeyframes(), SEQUENCE.kernel
    for end in range(4, 201, 4):
        live.add(range(end - 4, end), views(range(end - 4, end)))
        report = live.cull(
            CullOptions(0.3, objective, window=range(max(end - 25, 0), end) if windowed else None)
        )
        assert variances(kernel[:end, :end], report.kept).max() <= 0.3 + 1e-6
    assert len(report.kept) < 40


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_edits_gives_what_one_call_with_the_history_would(kind, seed):
    rng, live = np.random.default_rng(seed), LiveKeyframes()
    rows, history, unused = {}, set(), list(range(200))
    for _ in range(70):
        known = rng.permutation(list(rows))[:2].tolist()
        match rng.choice(["add", "add", "add", "update", "remove", "cull", "cull", "ask"]):
            case "add":
                ids, unused = unused[:3], unused[3:]
                live.add(ids, views(ids, kind))
                rows.update(zip(ids, ids, strict=True))
            case "update":
                rows.update({id: unused.pop() for id in known})
                live.update(known, views([rows[id] for id in known], kind))
            case "remove":
                live.remove(known)
                history -= set(known)
                unused[:0] = [id for id in known if rows.pop(id) == id]  # and its id comes back
            case "cull":
                objective = rng.choice(OBJECTIVES if kind == "landmarks" else KERNEL_OBJECTIVES)
                options = CullOptions(rng.uniform(0.1, 0.5), objective, min_keyframes=3)
                expected = cull(
                    views(list(rows.values()), kind), options, ids=list(rows), history=list(history)
                )
                report = live.cull(options)
                assert report.culled.tolist() == expected.culled.tolist()
                assert report.kept.tolist() == expected.kept.tolist()
                assert report.worst_unexplained == pytest.approx(expected.worst_unexplained, abs=1e-6)
                history.update(report.culled.tolist())
            case "ask":
                frames = views([*unused[:2], *(row for id, row in rows.items() if id not in history)], kind)
                expected = variances(frames.cosines(frames), list(range(2, len(frames))))[:2]
                np.testing.assert_allclose(live.unexplained(views(unused[:2], kind)), expected, atol=1e-5)


@pytest.mark.parametrize("dimensions", [16, 256])
def test_rounding_does_not_pile_up_over_many_steps_with_repeated_frames(dimensions):
    x = Descriptors.of(SEQUENCE.descriptors[:130, :dimensions].repeat(3, axis=0))
    live, kernel = LiveKeyframes(), x.cosines(x)
    for end in range(2, len(x) + 1, 2):
        live.add([end - 2, end - 1], x.take(np.array([end - 2, end - 1])))
        report = live.cull(CullOptions(0.2, min_keyframes=20))
        assert report.worst_unexplained == pytest.approx(
            variances(kernel[:end, :end], report.kept).max(), abs=1e-7
        )


@pytest.fixture
def sweeps(monkeypatch):
    """Counts the whole sweeps of a kernel that is kept."""
    counter = Mock(wraps=live_kernel.sweep)
    monkeypatch.setattr(live_kernel, "sweep", counter)
    return counter


@pytest.mark.parametrize("kind", KINDS)
def test_small_edits_need_no_new_sweep(kind, sweeps):
    live = LiveKeyframes()
    live.add(range(20), views(range(20), kind))
    for view in range(20, 200):
        live.unexplained(views([view], kind))
        live.add([view], views([view], kind))
        live.update([view - 5], views([view - 6], kind))
        live.remove([view - 10] * (view % 7 == 0))
        live.cull(CullOptions(0.1))
    assert sweeps.call_count <= 2


def test_an_inverse_that_has_drifted_is_swept_anew(sweeps):
    live = LiveKeyframes()
    live.add(range(10), views(range(0, 100, 10)))
    live.unexplained(views([0]))
    live._kernel._swept *= 1 + 1e-4
    live.add([10], views([100]))
    expected = variances(SEQUENCE.kernel, range(0, 101, 10))[55]
    assert live.unexplained(views([55])) == pytest.approx(expected, abs=2e-6) and sweeps.call_count == 2


def test_a_lowered_tau_holds_for_new_culls_and_raises_old_ones_by_the_slack_at_most():
    live, kernel = LiveKeyframes(), SEQUENCE.kernel
    live.add(range(100), views(range(100)))
    kept = live.cull(CullOptions(0.45, min_keyframes=0)).kept
    for view in range(100, 200):
        live.add([view], views([view]))
        before = variances(kernel[: view + 1, : view + 1], [*kept, view])
        report = live.cull(CullOptions(0.2, max_per_call=1))
        kept = report.kept
        assert (
            variances(kernel[: view + 1, : view + 1], kept)
            <= np.where(before > 0.2, before + 0.01, 0.2) + 1e-6
        ).all()
    assert before.max() > 0.3
    assert len(kept) < 60


def test_a_centred_state_fixes_its_mean_when_it_first_culls():
    live, x = LiveKeyframes(centered=True), SEQUENCE.descriptors
    live.add(range(5), views(range(5)))
    live.cull(CullOptions())
    assert live.mean == b""
    for start, end in ((5, 100), (100, 190)):
        live.add(range(start, end), views(range(start, end)))
        report = live.cull(CullOptions())
    centred = Descriptors.of(x - 0.9 * x[:100].mean(0))
    expected = variances(centred.cosines(centred), report.kept)
    assert report.worst_unexplained == pytest.approx(expected[:190].max(), abs=1e-5)
    np.testing.assert_allclose(live.unexplained(views(range(190, 200))), expected[190:], atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("centered", [False, True])
def test_a_rebuilt_state_answers_as_the_original(kind, centered):
    original = LiveKeyframes(centered)
    original.add(range(120), views(range(120), kind))
    history = set(original.cull(CullOptions()).culled.tolist())
    original.remove(range(30))
    rebuilt = LiveKeyframes(centered, original.mean)
    for piece in (range(30, 70), range(70, 120)):
        rebuilt.add(piece, views(piece, kind), history=list(history.intersection(piece)))
        rebuilt.unexplained(views([0], kind))
    for live in (original, rebuilt):
        live.add(range(120, 200), views(range(120, 200), kind))
    first, second = original.cull(CullOptions()), rebuilt.cull(CullOptions())
    assert first.culled.tolist() == second.culled.tolist()
    np.testing.assert_allclose(first.worst_after, second.worst_after, atol=1e-8)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda live: live.add([70, 3], views([70, 71])), "duplicate id 3"),
        (lambda live: live.add([70], Descriptors.of([[1, 2]])), "2 dimensions"),
        (lambda live: live.add([70], views([70], "landmarks")), "given as descriptors"),
        (lambda live: live.add(range(60, MAX_VIEWS + 1), views([0] * (MAX_VIEWS - 59))), "limit"),
        (lambda live: live.update([3, 70], views([70, 71])), "unknown id 70"),
        (lambda live: live.remove([3, 70]), "unknown id 70"),
        (lambda live: live.unexplained(Descriptors.of([[1, 2]])), "2 dimensions"),
        (lambda live: live.cull(CullOptions(window=[70])), "unknown id 70"),
        (lambda live: live.cull(CullOptions(), cancelled=iter([False, False, True]).__next__), None),
    ],
)
def test_a_refused_or_cancelled_call_changes_nothing(edit, cause):
    live = LiveKeyframes()
    live.add(range(60), views(range(60)))
    with pytest.raises(InvalidInput if cause else Cancelled, match=cause):
        edit(live)
    assert live.cull(CullOptions()).culled.tolist() == cull(views(range(60)), CullOptions()).culled.tolist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mean", [b"abc", np.full(256, np.nan).tobytes(), bytes(32)])
def test_a_foreign_mean_is_refused(kind, mean):
    with pytest.raises(InvalidInput, match="mean"):
        LiveKeyframes(True, mean).add([0], views([0], kind))


def test_an_empty_state_explains_nothing_and_memory_follows_the_views():
    live = LiveKeyframes()
    assert live.unexplained(views([0])).tolist() == [1]
    assert (len(live.cull(CullOptions()).kept), live.nbytes) == (0, 0)
    live.add(range(200), views(range(200)))
    live.cull(CullOptions())
    assert live.nbytes >= 200 * 256 * 4
    live.remove(range(200))
    assert live.nbytes == 0
