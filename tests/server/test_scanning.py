"""Whole scans with the packaged checkpoint, through gRPC: no blind views, no loops, and an honest end."""

from dataclasses import replace

import numpy as np
import pytest
from tests.stage import CAMERA, CARTON, GROUND, HALL, MIDDLE, Stage, aimed, around, box_around

from nextview_client import (
    AsyncClient,
    DepthFrame,
    Hindrance,
    Intrinsics,
    InvalidRequest,
    Reason,
    Status,
    propose_candidates,
)
from nextview_models.planning import hindrances, status
from nextview_models.simulation.shapes.solids import block

TARGET, START = box_around(CARTON), around([20])[0]
TABLE = propose_candidates(TARGET, 128)
IN_A_HALL = Stage(CARTON, HALL)


@pytest.fixture
def scene(client):
    with client.open_scene() as scene:
        yield scene


def scan(scene, stage, table=TABLE, pose=START, dark=lambda points: False):
    """Follows `best` to the end. Returns every reply, and how many moves saw nothing of the target."""
    replies, blind = [], 0
    while len(replies) < 20 and (not replies or replies[-1].status is Status.SCANNING):
        depth, hit, points = stage.shoot(pose)
        scene.observe(np.where(hit & dark(points), 0, depth), pose, CAMERA)
        replies.append(scene.score_candidates(TARGET, table, tolerance_m=0.012, rank_by="coverage"))
        pose, blind = table[replies[-1].best], blind + (not hit.any())
    return replies, blind


def test_a_plain_object_is_completed_and_each_gain_is_about_what_was_promised(scene):
    replies, _ = scan(scene, IN_A_HALL)
    assert replies[-1].status is Status.COMPLETE and 2 <= len(replies) <= 6
    coverage, promised = np.array([(r.coverage, r.coverage_gain[r.best]) for r in replies]).T
    assert 0.4 < coverage[0] < 0.7 and np.abs(np.diff(coverage) - promised[:-1]).max() < 0.12


def test_an_empty_box_is_empty_and_promises_nothing(scene):
    replies, _ = scan(scene, Stage(HALL))
    last = replies[-1]
    assert last.status is Status.EMPTY and 2 <= len(replies) <= 4
    assert last.best is not None and last.rri.max() == last.coverage_gain.max() == last.error_m == 0


def test_a_dark_lid_is_unreadable_and_counts_against_coverage_and_in_the_error(scene):
    replies, _ = scan(scene, IN_A_HALL, dark=lambda points: points[..., 2] > 0.22)
    last = replies[-1]
    assert last.status is Status.UNREADABLE and len(replies) <= 10
    assert last.unreadable > 0.2 and last.coverage < 0.75 and last.error_m > 0.03


def test_poses_on_one_side_are_exhausted_unless_others_are_reachable(scene):
    replies, _ = scan(scene, IN_A_HALL, around(np.linspace(14, 26, 30)))
    assert replies[-1].status is Status.EXHAUSTED and len(replies) <= 5 and replies[-1].out_of_reach > 0.25
    wider = scene.score_candidates(TARGET, around([20]), tolerance_m=0.012, reachable=TABLE)
    assert wider.out_of_reach < 0.1 and wider.coverage < 0.7


def test_a_scan_in_a_cupboard_ends_without_repeats_and_with_few_blind_views(scene):
    boards = [block([0.01, 5, 2], [-0.26, 0, 1]), block([0.52, 1.4, 0.01], [0, 0, 0.45])]
    boards += [block([0.52, 0.01, 0.45], [0, y, 0.225]) for y in (-0.32, 0.32)]
    replies, blind = scan(scene, Stage(CARTON, GROUND, *boards), pose=aimed([0.9, 0.05, 0.3]))
    assert replies[-1].status is not Status.SCANNING and blind <= 4
    assert len({reply.best for reply in replies[:-1]}) == len(replies) - 1


def test_a_view_that_was_taken_gains_nothing_now_or_in_a_plan(scene):
    Stage(block([0.01, 9, 9], [0.6, 0, 0]), CARTON).show(scene, [START])
    IN_A_HALL.show(scene, around([200]))
    taken = np.r_[[START], around([200])]
    again = scene.evaluate_qh(TARGET, taken, horizon=4, reachable=taken)
    assert not again.rri.any() and not again.q.any() and not again.coverage_gain.any()
    new = around([100, 300])
    twice, longer = (scene.evaluate_qh(TARGET, new, horizon=h, reachable=np.r_[new, new]) for h in (2, 5))
    assert (twice.q > twice.rri + 0.02).all() and np.abs(longer.q - twice.q).max() < 0.04
    alone = scene.evaluate_qh(TARGET, new[:1], horizon=5, reachable=new[:1])
    assert alone.q == pytest.approx(alone.rri, abs=1e-3)


@pytest.mark.parametrize(("radius", "step_m"), [(0.8, 0.005), (0.8, 0.1), (3.0, 0.2)])
def test_lookahead_has_further_moves_however_short_the_step(scene, radius, step_m):
    here = around([20], radius)[0]
    IN_A_HALL.show(scene, [here])
    ways = np.r_[np.eye(3), -np.eye(3)]
    table = [aimed(here[:3, 3] + 0.9 * step_m * way) for way in ways]
    values = scene.evaluate_qh(TARGET, table, horizon=4, max_step_m=step_m)
    assert (values.q > values.rri).all()


def test_explain_names_why_a_row_is_worth_nothing(scene):
    behind_a_wall = aimed([0, 2.5, 0.5])
    Stage(CARTON, GROUND, block([4, 0.01, 3], [0, 1.5, 1.5])).show(scene, [START, behind_a_wall])
    rows = {
        Hindrance.NONE: around([200])[0],
        Hindrance.OUT_OF_FRAME: aimed([-1, 0, 0.5], [-3, 0, 0.5]),
        Hindrance.OUT_OF_RANGE: aimed([-6, 0, 1]),
        Hindrance.BLOCKED: aimed([0.2, 2.3, 0.6]),
        Hindrance.ALREADY_TRIED: START,
    }
    camera = replace(CAMERA, max_depth_m=4)
    scores = scene.score_candidates(TARGET, list(rows.values()), camera=camera, explain=True)
    assert scores.hindrance.tolist() == list(rows) and scores.rri[1:].max() < 0.01
    assert scene.score_candidates(TARGET, TABLE).hindrance is None


def test_the_tolerance_changes_coverage_and_never_rri_and_the_goal_only_the_status(scene):
    IN_A_HALL.show(scene, around([20, 140, 260], 1.6, 1.1))
    fine, loose = (scene.score_candidates(TARGET, TABLE, tolerance_m=t) for t in (0.003, 0.03))
    assert fine.coverage < 0.6 and loose.coverage > 0.9 and np.array_equal(fine.rri, loose.rri)
    modest = scene.score_candidates(TARGET, TABLE, tolerance_m=0.003, coverage_goal=0.05)
    assert fine.status is Status.SCANNING and modest.status is not Status.SCANNING


def test_rank_by_chooses_what_best_and_top_k_go_by(scene):
    IN_A_HALL.show(scene, [START])
    cost = np.linspace(0, 0.2, len(TABLE))
    by_error, by_coverage = (
        scene.score_candidates(TARGET, TABLE, cost=cost, top_k=3, rank_by=name)
        for name in ("error", "coverage")
    )
    assert by_error.best == (by_error.q - cost).argmax() and by_error.top_k[0] == by_error.q.argmax()
    gain = by_coverage.coverage_gain
    assert by_coverage.best == (gain - cost).argmax() and by_coverage.top_k[0] == gain.argmax()


def test_coverage_does_not_depend_on_the_order_or_copies_of_rows(scene):
    IN_A_HALL.show(scene, [START])
    rows = np.random.default_rng(0).permutation(np.arange(1500) % len(TABLE))
    plain, shuffled = scene.score_candidates(TARGET, TABLE), scene.score_candidates(TARGET, TABLE[rows])
    assert shuffled.coverage == pytest.approx(plain.coverage, abs=1e-5)
    np.testing.assert_allclose(shuffled.coverage_gain, plain.coverage_gain[rows], atol=1e-5)


def test_coverage_is_judged_at_the_sensors_own_resolution(client):
    def coverage(camera):
        frames = [
            DepthFrame(IN_A_HALL.shoot(p, camera)[0], p, camera) for p in around([20, 140, 260], 2.6, 1.8)
        ]
        return client.score_candidates(TARGET, TABLE, observations=frames, tolerance_m=0.008).coverage

    assert coverage(CAMERA) < 0.6 and coverage(Intrinsics(640, 480, 500, 500, 319.5, 239.5)) > 0.85


async def test_a_label_picks_the_target_out_of_its_box_in_the_asyncio_client_too(address):
    stage, poses = Stage(CARTON, block(0.25, [0, 0.265, 0.125]), GROUND), around([300, 200])
    async with AsyncClient(address) as client, client.open_scene() as scene:
        for pose in poses:
            depth, hit, _ = stage.shoot(pose)
            await scene.observe(depth, pose, CAMERA, labels=hit)
        seen, unseen = [await scene.score_candidates(replace(TARGET, label=k), TABLE) for k in (1, 2)]
    assert seen.coverage > 0.4 and unseen.coverage == 0


def test_the_robots_body_is_no_obstacle_even_with_a_mask_that_is_too_small(scene):
    camera = Intrinsics(640, 480, 500, 500, 319.5, 239.5)
    depth, labels = IN_A_HALL.shoot(START, camera)[0], np.zeros((480, 640), np.int8)
    depth[300:, 280:360], labels[304:, 284:356] = 0.1, -1
    scene.observe(depth, START, camera, labels=labels)
    assert scene.score_candidates(TARGET, [START], clearance_m=0.2).valid.all()
    scene.observe(depth, START, camera)
    assert not scene.score_candidates(TARGET, [START], clearance_m=0.2).valid.any()


@pytest.mark.parametrize("checks", [{}, {"clearance_m": 0.03}, {"check_paths": True}])
def test_avoid_unseen_masks_the_rows_in_unseen_space(scene, checks):
    IN_A_HALL.show(scene, [START])
    table = [aimed(MIDDLE + share * (START[:3, 3] - MIDDLE)) for share in (0.6, 1.5)]
    scores = scene.score_candidates(TARGET, table, avoid_unseen=True, **checks)
    assert scores.reason.tolist() == [Reason.VALID, Reason.UNSEEN] and scores.best == 0


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4"])
def test_the_largest_integer_is_no_reading(client, dtype):
    depth = np.rint(IN_A_HALL.shoot(START)[0] * 40).astype(dtype)
    holes = np.random.default_rng(0).random(depth.shape) < 0.2

    def rri(mark):
        frame = DepthFrame(np.where(holes, mark, depth).astype(dtype), START, CAMERA, 0.025)
        return client.score_candidates(TARGET, TABLE, observations=[frame]).rri

    assert np.array_equal(rri(np.iinfo(dtype).max), rri(0))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.zeros((160, 120), int), "expected shape"),
        (np.zeros((120, 160, 3), "u1"), "expected shape"),
        (np.zeros((120, 160)), "integers or booleans"),
        (np.full((120, 160), "mug"), "array of numbers"),
        (np.full((120, 160), -2), "run from -2"),
        (np.full((120, 160), 2**31), "run from"),
    ],
)
def test_bad_labels_are_refused_by_name_and_change_nothing(scene, labels, cause):
    with pytest.raises(InvalidRequest, match=f"^labels: .*{cause}"):
        scene.observe(np.ones((120, 160)), START, CAMERA, labels=labels)
    with pytest.raises(InvalidRequest, match=r"^labels: "):
        scene.observe_points(np.ones((5, 3)), START, labels=labels.ravel()[:4])
    assert not scene.observation_poses()


@pytest.mark.parametrize(
    "option",
    [{"tolerance_m": bad} for bad in (0, -1, np.nan, np.inf, "fine")]
    + [{"coverage_goal": bad} for bad in (-0.1, 95, np.nan)]
    + [{"rank_by": bad} for bad in ("rri", 1)],
    ids=str,
)
def test_a_bad_option_is_refused_by_name(scene, option):
    IN_A_HALL.show(scene, [START])
    with pytest.raises(InvalidRequest, match=f"^{next(iter(option))}: "):
        scene.score_candidates(TARGET, TABLE, **option)


def test_a_label_that_names_no_object_and_lookahead_by_coverage_are_refused(scene):
    IN_A_HALL.show(scene, [START])
    for label in (0, -1, 1.5, "mug", 2**31):
        with pytest.raises(InvalidRequest, match=r"^target\.label: "):
            scene.score_candidates(replace(TARGET, label=label), TABLE)
    with pytest.raises(InvalidRequest, match=r"^rank_by: "):
        scene.evaluate_qh(TARGET, TABLE, horizon=2, rank_by="coverage")


@pytest.mark.parametrize(("wire", "planners"), [(Status, status.Status), (Hindrance, hindrances.Hindrance)])
def test_the_planners_enums_are_those_of_the_wire(wire, planners):
    assert {each.name: each.value for each in wire} == {each.name: each.value for each in planners}


def test_a_view_that_was_culled_was_still_taken(scene):
    poses = around([0, 90, 94, 98, 102, 180])
    IN_A_HALL.show(scene, poses)
    culled = scene.cull_history(keep=3).culled
    assert len(culled) == 3 and not scene.score_candidates(TARGET, poses).rri.any()
