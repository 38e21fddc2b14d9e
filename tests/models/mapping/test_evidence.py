"""How frames outvote each other, and what the map knows by geometry alone."""

import numpy as np
import pytest
from scipy import ndimage
from tests.stage import CAMERA, CARTON, GROUND, HALL, MIDDLE, Stage, aimed, around, box_around

from nextview_models.mapping import inner_map
from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.lattice import place_lattice
from nextview_models.mapping.records import cloud_record, depth_record
from nextview_models.mapping.target_map import TargetMap
from nextview_models.mapping.verdict import verdict_of
from nextview_models.simulation.shapes.solids import block, turned

LENS, ARC = Camera(**vars(CAMERA)), around(np.linspace(10, 50, 6))
FULL, BARE = Stage(CARTON, HALL), Stage(HALL)


def records(stage, poses, spoil=lambda depth: depth):
    return [depth_record(spoil(stage.shoot(pose)[0]), pose, LENS) for pose in poses]


def fused(seen, target=None, label=0):
    target = target or box_around(CARTON)
    box = Box(target.center, target.extents, np.eye(3))
    target_map = TargetMap(place_lattice(box, np.array([0.0, 0, 1]), ARC[0]), label)
    for record in seen:
        target_map.add(record)
    return target_map


def surface(target_map):
    """(n, 3) world centres of the cells that hold the target."""
    held = target_map.inner.cells[inner_map.COUNT].ravel() > 0
    return target_map.lattice.world_points(target_map.lattice.cell_centers(1)[held])


def free_share(target_map, inside=0.7):
    """Of the cells well inside the carton."""
    centers = target_map.lattice.world_points(target_map.lattice.cell_centers(1))
    within = (np.abs(centers - MIDDLE) < inside * np.array([0.18, 0.14, 0.16])).all(1)
    return (target_map.inner.cells[inner_map.AHEAD].ravel()[within] > 0).mean()


def clear_share(target_map, eye):
    return target_map.clear_lines(target_map.lattice.points(np.array([eye], float))).mean()


@pytest.mark.parametrize("place", [0, 1, 3, 6])
@pytest.mark.parametrize("fault", ["sky", "pose", "absent"])
def test_one_odd_frame_anywhere_in_a_scan_leaves_no_trace(fault, place):
    clean, askew = records(FULL, ARC), aimed(ARC[2, :3, 3], MIDDLE + np.array([0, 0.4, 0]))
    odd = {
        "sky": depth_record(np.full((120, 160), np.inf), ARC[2], LENS),
        "pose": clean[2].moved(askew),
        "absent": records(BARE, ARC[2:3])[0],
    }[fault]
    spoiled = fused([*clean[:place], odd, *clean[place:]])
    assert np.array_equal(surface(spoiled), surface(fused(clean))) and free_share(spoiled) == 0
    assert spoiled.is_disputed == (place == len(clean))


def test_three_new_frames_outweigh_any_number_of_old_ones():
    full, bare = records(FULL, ARC), records(BARE, around(range(0, 360, 40)))
    put_down = fused(bare * 4 + full[:3])
    assert np.array_equal(surface(put_down), surface(fused(full[:3]))) and free_share(put_down) == 0
    assert not verdict_of(fused(full * 6 + bare[:2]), 0.01).empty
    assert verdict_of(fused(full * 6 + bare[:3]), 0.01).empty


def test_an_object_that_moves_within_its_box_is_only_where_it_is_now():
    wide = box_around(block([0.9, 0.9, 0.32], MIDDLE))
    before, after = (Stage(CARTON + np.array([0, y, 0]), HALL) for y in (-0.25, 0.25))
    moved = surface(fused(records(before, ARC) * 3 + records(after, ARC[:3]), wide))
    assert len(moved) > 100 and moved[:, 1].min() > 0.08


def test_a_scan_survives_something_that_passes_through_the_box():
    hand = Stage(block([0.03, 0.3, 0.3], [0.33, 0.1, 0.2]), CARTON, HALL)
    wide, all_round = (
        box_around(block([0.8, 0.7, 0.4], [0, 0, 0.2])),
        records(FULL, around(range(0, 360, 60))),
    )
    after = fused(all_round + records(hand, ARC[:4]) + records(FULL, ARC[:4]), wide)
    assert surface(after)[:, 0].min() < -0.16 and surface(after)[:, 0].max() < 0.22


def test_a_part_that_is_taken_off_is_voted_out():
    wide, knob = box_around(block([0.5, 0.5, 0.5], [0, 0, 0.25])), block(0.08, [0, 0, 0.42])
    with_knob = records(Stage(knob, CARTON, HALL), ARC)
    assert surface(fused(with_knob + records(FULL, ARC[:1]), wide))[:, 2].max() > 0.42
    assert surface(fused(with_knob + records(FULL, ARC), wide))[:, 2].max() < 0.35


def test_a_sheet_seen_edge_on_is_not_voted_out():
    sheet, edge_on = Stage(block([0.0005, 0.28, 0.32], MIDDLE), HALL), around([90, 270, 90], height=0.16)
    front = records(sheet, around([0]))
    after = fused(front + records(sheet, edge_on))
    assert len(surface(after)) >= len(surface(fused(front))) and not after.is_disputed


def test_flying_pixels_do_not_become_surface():
    loose = box_around(block([0.9, 0.9, 0.6], [0, 0, 0.28]))
    points = surface(fused(records(FULL, ARC, lambda depth: ndimage.uniform_filter(depth, 3)), loose))
    assert (np.abs(points - MIDDLE) > np.array([0.18, 0.14, 0.16]) + 0.05).any(1).mean() < 0.04


def test_distant_frames_change_nothing_that_near_ones_saw():
    near, stage = records(FULL, ARC), Stage(CARTON, GROUND)
    before, after = fused(near), fused(near + records(stage, around(range(10, 50, 2), 12, 7)))
    kept = [inner_map.DENSITY, inner_map.UNREAD_VIEWS]
    seen = before.inner.cells[inner_map.COUNT] > 0
    assert (after.inner.cells[kept][:, seen] >= before.inner.cells[kept][:, seen]).all()
    assert free_share(after, 0.9) == 0 and after.inner.memory.views == before.inner.memory.views


@pytest.mark.parametrize("distance", [0.5, 3, 20, 150])
@pytest.mark.parametrize("yaw", [0, 0.7])
def test_a_thin_board_blocks_at_any_range_and_only_what_is_behind_it(distance, yaw):
    def at(*point):
        return turned(np.array(point), "z", yaw) + MIDDLE

    board = turned(block([0.001, 3 * distance, 3 * distance], [distance, 0, 0]), "z", yaw) + MIDDLE
    seen = fused(records(Stage(board), [aimed(at(2.5 * distance, 0.01, 0))]))
    assert clear_share(seen, at(2.5 * distance, 0.2 * distance, 0)) == 0
    assert clear_share(seen, at(1.1 * distance, 0, 0.1 * distance)) == 0
    assert clear_share(seen, at(0.9 * distance, 0, 0)) == clear_share(seen, at(-distance, 0, 0)) == 1


def test_a_board_that_is_taken_away_stops_blocking_and_a_phantom_never_starts():
    board, eye = block([0.01, 0.8, 0.8], [0.7, 0, 0.4]), [1.6, 0, 0.4]
    blocked, open_view = (records(stage, [aimed(eye)]) for stage in (Stage(board, CARTON, HALL), FULL))
    assert clear_share(fused(blocked * 9 + open_view), eye) == 0
    assert clear_share(fused(blocked * 9 + open_view * 3), eye) == 1
    assert clear_share(fused(open_view * 3 + blocked), eye) > 0.9
    assert clear_share(fused(open_view * 9 + blocked * 3), eye) == 0


def test_a_floor_hides_nothing_from_a_low_camera():
    seen = fused(records(FULL, around(range(0, 360, 60))))
    assert min(clear_share(seen, pose[:3, 3]) for pose in around(range(0, 360, 20), 2, 0.03)) == 1


def test_what_the_target_stands_and_leans_on_is_not_the_target_even_in_a_loose_box():
    wall, loose = block([0.1, 6, 3], [-0.23, 0, 1.5]), box_around(block([0.6, 0.5, 0.6], MIDDLE))
    points = surface(fused(records(Stage(CARTON, GROUND, wall), ARC), loose))
    assert len(points) > 300 and (np.abs(points - MIDDLE) < np.array([0.18, 0.14, 0.16]) + 0.025).all()


@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_label_separates_objects_that_touch_and_outlasts_frames_without_one(as_cloud):
    stage, both = (
        Stage(CARTON, block(0.2, [0, 0.24, 0.1]), GROUND),
        box_around(block([0.4, 0.7, 0.32], MIDDLE)),
    )

    def record(pose, labelled):
        depth, hit, _ = stage.shoot(pose)
        labels, read = 7 * hit.astype(np.int32) if labelled else None, np.isfinite(depth)
        if not as_cloud:
            return depth_record(depth, pose, LENS, labels)
        return cloud_record(LENS.rays()[read] * depth[read, None], pose, labels[read] if labelled else None)

    seen = [record(ARC[0], True), record(ARC[0], False)]
    assert surface(fused(seen, both))[:, 1].max() > 0.3
    assert surface(fused(seen, both, label=7))[:, 1].max() < 0.18
    assert len(surface(fused(seen, both, label=8))) == len(surface(fused(seen[1:], both, label=7))) == 0


def test_a_pose_is_taken_for_its_camera_and_again_once_after_the_scene_changes():
    def freshness(target_map, pose, camera=LENS):
        return target_map.taken.freshness(target_map.lattice.poses(pose[None]), camera)[0]

    blind = fused([depth_record(np.zeros((120, 160)), ARC[0], LENS)])
    nudged = aimed(ARC[0, :3, 3] + 0.003)
    assert freshness(blind, ARC[0]) == freshness(blind, nudged) == 0 and freshness(blind, ARC[2]) == 1
    assert 0.5 < freshness(blind, ARC[1]) < 1
    assert freshness(blind, ARC[0], Camera(160, 120, 300, 300, 79.5, 59.5)) == 1

    full, bare = records(FULL, ARC[:3]), records(BARE, ARC[3:])
    assert 0 < freshness(fused(full + bare), ARC[0]) < 1
    assert freshness(fused(full + bare + full + bare), ARC[0]) == 0


def test_a_board_that_blinded_a_view_goes_on_where_it_was_not_seen_and_ends_where_it_was_seen_to():
    close, beside = aimed([0.75, 0.2, 0.3]), [0.9, -0.35, 0.3]
    wide, narrow = (Stage(block([0.01, y, 1], [0.6, 0.2, 0.5]), CARTON, HALL) for y in (3, 0.3))
    assert clear_share(fused(records(wide, [close])), beside) < 0.1
    assert clear_share(fused(records(narrow, [close, aimed([1.6, 0.2, 0.4])])), beside) > 0.7


def test_infinity_is_no_reading_from_a_sensor_that_sends_it_for_a_dark_face():
    def record(pose):
        depth, hit, points = FULL.shoot(pose)
        return depth_record(np.where(hit & (points[..., 0] < -0.179), np.inf, depth), pose, LENS)

    seen = fused(map(record, around([20, 170, 180, 190, 200])))
    assert free_share(seen) == 0 and surface(seen)[:, 0].max() > 0.17 and not seen.is_disputed


@pytest.mark.parametrize("dark", [False, True])
def test_a_box_with_a_bare_end_that_returns_no_depth_is_in_doubt(dark):
    def record(pose):
        depth, hit, points = Stage(CARTON).shoot(pose)
        return depth_record(np.where(hit & (points[..., 2] < (0.2 if dark else 1)), depth, 0), pose, LENS)

    assert verdict_of(fused(map(record, around([20, 140, 260]))), 0.01).in_doubt == dark
