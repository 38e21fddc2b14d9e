"""What must not change the packaged checkpoint's scores, through gRPC."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tests.server.tabletop import CAMERA, CENTER, TABLE, TARGET, frames, render, scan, view

from nextview_client import InvalidRequest, Reason, Target, conventions, propose_candidates
from nextview_models.planning import query

SEEN = [view(0.3), view(1.4)]
# Undiscounted, three moves finish the box from any start, and q would be the same in every row.
LOOKAHEAD = {"horizon": 3, "max_step_m": 2.5, "discount": 0.5}


@pytest.fixture
def scene(client):
    with client.open_scene() as scene:
        scan(scene, SEEN)
        yield scene


def values(scene, table=TABLE, target=TARGET, **options):
    """(N, 2): rri, and q with three moves left."""
    scores = scene.evaluate_qh(target, table, **LOOKAHEAD, **options)
    return np.column_stack([scores.rri, scores.q])


def assert_close(got, expected, tolerance=1e-4):
    assert np.isfinite(expected).all() and expected.std(0).min() > 2 * tolerance
    np.testing.assert_allclose(got, expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    "rows",
    [np.random.default_rng(0).permutation(48), np.r_[:48, [3] * 20], np.arange(5), np.arange(3000) % 48],
    ids=["order", "duplicates", "short table", "long table"],
)
def test_a_rows_values_do_not_depend_on_the_other_rows(scene, rows):
    assert_close(values(scene, TABLE[rows]), values(scene)[rows])


def test_bad_rows_are_masked_with_their_reasons_and_change_no_other(scene):
    table, mask = TABLE.copy(), np.arange(48) > 1
    table[:3], table[3], table[4] = np.nan, table[3].T, table[4] * (1, -1, 1, 1)
    table[5, :3, 3] += 100
    scores = scene.evaluate_qh(TARGET, table, mask, **LOOKAHEAD)
    names = [Reason(reason).name for reason in scores.reason[:7]]
    assert names == ["MASKED", "MASKED", "NOT_FINITE", "NOT_RIGID", "NOT_RIGID", "BEYOND_STEP", "VALID"]
    assert np.isnan([scores.rri[:6], scores.q[:6]]).all() and scores.best == np.nanargmax(scores.q)
    assert_close(np.column_stack([scores.rri, scores.q])[6:], values(scene)[6:])


@pytest.mark.parametrize("table", [TABLE[:0], TABLE * np.nan])
def test_with_no_valid_row_there_is_no_best(scene, table):
    scores = scene.score_candidates(TARGET, table, top_k=3, explain=True)
    assert scores.best is None and not scores.valid.any() and len(scores.top_k) == 0


def test_the_other_calls_of_a_batch_change_nothing(client, scene):
    with client.open_scene() as other, ThreadPoolExecutor(8) as pool:
        scan(other, [view(4)])
        calls = [
            (scene, TABLE, 3),
            (other, propose_candidates(TARGET, 300), 1),
            (scene, TABLE[:7], 1),
            (other, TABLE, 2),
        ]

        def ask(call):
            return call[0].evaluate_qh(TARGET, call[1], horizon=call[2])

        alone, together = [ask(call) for call in calls], list(pool.map(ask, calls * 8))
    assert max(scores.batch_size for scores in together) > 1
    for got, expected in zip(together, alone * 8, strict=True):
        assert_close(got.q, expected.q)


def test_a_world_that_is_yawed_and_moved_to_utm_scores_the_same(client, scene):
    moved = conventions.from_rotation(
        Rotation.from_euler("z", 2.1).as_matrix(), (690_123.4, 5_334_567.8, 512.3)
    )
    with client.open_scene() as utm:
        for pose in SEEN:
            utm.observe(render(pose), moved @ pose, CAMERA)
        target = Target(moved[:3] @ [*CENTER, 1], TARGET.extents, moved[:3, :3])
        assert_close(values(utm, moved @ TABLE, target), values(scene), 0.01)


def test_q_with_one_move_left_is_rri(scene):
    np.testing.assert_array_equal(
        scene.evaluate_qh(TARGET, TABLE, horizon=1).q, scene.score_candidates(TARGET, TABLE).rri
    )


def test_a_millimetre_of_jitter_barely_moves_the_scores_of_a_camera_straight_above(client):
    def above(offset):
        return conventions.from_rotation(np.diag([1, -1, -1]), CENTER + np.array([*offset, 1]))

    def scores_from(offset):
        with client.open_scene() as scene:
            scan(scene, SEEN[:1])
            scene.observe(render(above((0, 0))), above(offset), CAMERA)
            return values(scene, [above(offset), *TABLE])

    still = scores_from((0, 0))
    for offset in ((0.001, 0), (-0.001, 0), (0, 0.001)):
        assert_close(scores_from(offset), still, 0.02)


def test_a_loop_closure_scores_as_a_scene_of_the_corrected_data(client, scene):
    with client.open_scene() as drifted:
        for azimuth, pose in zip((0.35, 3.0, 1.5), (SEEN[0], view(3.0), SEEN[1]), strict=True):
            drifted.observe(render(pose), view(azimuth), CAMERA)
        assert np.abs(values(drifted) - values(scene)).max() > 0.01
        drifted.correct_poses({0: SEEN[0], 2: SEEN[1]}, remove=[1])
        assert_close(values(drifted), values(scene))
    assert_close(values(client, observations=frames(SEEN)), values(scene))


def test_every_optional_result_arrives_only_when_asked_for(scene):
    plain = scene.score_candidates(TARGET, TABLE)
    assert plain.channels is plain.missing is plain.unchecked is plain.policy_logit is None
    cost = np.where(np.arange(48) == 7, 0.0, 5.0)
    asked = {"top_k": 3, "explain": True, "policy": True, "family": np.arange(48) % 2, "clearance_m": 0.01}
    full = scene.score_candidates(TARGET, TABLE, cost=cost, **asked)
    assert_close(full.rri, plain.rri)
    assert full.best == 7 and len(set(full.top_k)) == 3 and full.error_m > 0 and full.missing.shape[1] == 3
    assert (full.rri_low <= full.rri_high).all() and full.unchecked.any()
    assert np.isfinite([full.policy_logit, *vars(full.channels).values()]).all()


def test_a_horizon_beyond_the_trained_one_is_refused(client, scene):
    with pytest.raises(InvalidRequest, match=r"^horizon"):
        scene.evaluate_qh(TARGET, TABLE, horizon=client.server_info().max_horizon + 1)


def test_the_planners_reasons_are_those_of_the_wire():
    assert {reason.name: reason.value for reason in Reason} == {
        reason.name: reason.value for reason in query.Reason
    }
