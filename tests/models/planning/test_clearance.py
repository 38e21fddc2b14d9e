import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.records import cloud_record, depth_record
from nextview_models.planning.clearance import ObstacleMap, check_obstacles
from nextview_models.planning.clearance.remnants import Remnant, balls_of, merge_remnants, standing_balls

CAMERA = Camera(160, 120, 130.0, 130.0, 79.5, 59.5)
RAYS = CAMERA.rays().astype(np.float64)
ORIGIN = np.zeros(3)
BALL = np.array([0.0, 0, 2])


def at(*position):
    pose = np.eye(4)
    pose[:3, 3] = position
    return pose


def wall(z=4.0):
    return np.full((120, 160), z, np.float32)


def with_ball(eye=ORIGIN, radius=0.4):
    """The wall at z = 4 and a ball, from a camera that looks along +z."""
    along, length2 = RAYS @ (BALL - eye), (RAYS**2).sum(-1)
    inside = along**2 - length2 * ((BALL - eye) @ (BALL - eye) - radius**2)
    return np.where(inside > 0, (along - np.sqrt(np.abs(inside))) / length2, 4 - eye[2])


def with_wire():
    depth = wall()
    depth[:, 80] = 2
    return depth


def frame(depth, eye=ORIGIN, camera=CAMERA):
    return depth_record(depth, at(*eye), camera)


def verdicts(records, positions, clearance=0.1, paths=True, current=ORIGIN, cache=None, remnants=()):
    check = check_obstacles(
        records, np.array(positions, float), np.array(current, float), clearance, paths, cache, remnants
    )
    return np.select(
        [check.too_close, check.path_blocked, check.unchecked], ["close", "blocked", "unchecked"], "free"
    ).tolist()


def scattered(count=400):
    return np.random.default_rng(0).uniform((-1, -1, 0), (1, 1, 4.2), (count, 3))


def test_each_kind_of_row_is_told_apart():
    rows = {
        (0, 0, 1.45): "free",
        (0, 0, 1.55): "close",
        (0, 0, 3): "blocked",
        (0.72, 0, 3): "blocked",  # the line misses the ball, but not by the clearance
        (1.2, 0, 3): "free",
        (1.2, 0, 3.95): "close",
        (0, 0, -1): "unchecked",
        (1.8, 0, 3): "unchecked",  # in view, but its clearance is not
        (np.nan, 0, 1): "unchecked",
        (1e300, 0, 1): "unchecked",
    }
    assert verdicts([frame(with_ball())], list(rows)) == list(rows.values())


def test_each_check_is_off_unless_asked_for():
    records, rows = [frame(with_ball())], [(0, 0, 1.55), (0, 0, 3), (0.72, 0, 3)]
    assert verdicts(records, rows, paths=False) == ["close", "unchecked", "unchecked"]
    assert verdicts(records, rows, clearance=None) == ["free", "blocked", "free"]


def test_a_move_through_unknown_space_is_unchecked():
    assert verdicts([frame(wall())], [(0, 0, 2)], current=(3, 0, 1)) == ["unchecked"]
    assert verdicts([frame(wall())], [(0, 0, 2)], current=(0.5, 0, 2)) == ["free"]


def test_nothing_seen_and_no_rows_are_ordinary():
    assert verdicts([], [(0, 0, 1)]) == verdicts([frame(wall(0))], [(0, 0, 1)]) == ["unchecked"]
    assert verdicts([frame(wall())], np.empty((0, 3))) == []


def test_the_sky_is_free_only_within_range():
    records = [frame(wall(np.inf), camera=Camera(160, 120, 130.0, 130.0, 79.5, 59.5, max_depth_m=3))]
    assert verdicts(records, [(0, 0, 2), (0, 0, 3.5)]) == ["free", "unchecked"]


def test_a_camera_too_near_a_wall_may_back_away():
    assert verdicts([frame(wall())], [(0, 0, 3), (0, 0, 5)], current=(0, 0, 3.95)) == ["free", "blocked"]


@pytest.mark.parametrize("views", [1, 12])
def test_no_move_slips_between_the_readings_of_a_grazing_floor(views):
    rng = np.random.default_rng(0)
    eyes = rng.normal(0, 0.05, (views, 3))
    records = [frame((1 - eye[1]) / np.maximum(RAYS[..., 1], 1e-3), eye) for eye in eyes]
    below = rng.uniform((-1, 2, 2.6), (1, 2, 4.4), (2000, 3))
    assert set(verdicts(records, below, None, current=(0, 0, 3.5))) == {"blocked"}


def test_a_wire_one_pixel_wide_blocks():
    assert verdicts([frame(with_wire())], [(0.012, 0, 3), (0.3, 0, 3)], None) == ["blocked", "free"]


@pytest.mark.parametrize("count", [1, 300, 30_000])
def test_point_clouds_count(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    points *= 2 / np.linalg.norm(points, axis=1, keepdims=True)
    records = [cloud_record(points, np.eye(4))]
    assert set(verdicts(records, 0.97 * points[:300])) == {"close"}
    assert set(verdicts(records, 1.5 * points[:300], None)) == {"blocked"}
    assert not {"close", "blocked"} & set(verdicts(records, 0.7 * points[:300]))


@pytest.mark.parametrize("eye", [(0, 0, 0), (0.5, 0.2, 0.3), (0, 0, -2)])
@pytest.mark.parametrize("sky", [False, True])
def test_an_obstacle_seen_to_be_gone_clears_entirely(eye, sky):
    seen, gone = frame(with_ball()), frame(wall(np.inf if sky else 4 - eye[2]), eye)
    assert verdicts([seen, gone], [BALL], 0.6, False) != ["close"]
    assert verdicts([gone, seen], [BALL], 0.6, False) == ["close"]


def test_an_obstacle_from_a_sparse_cloud_clears_too():
    depth = with_ball()
    seen = cloud_record((RAYS * depth[..., None])[::4, ::4].reshape(-1, 3), np.eye(4))
    assert verdicts([seen], [BALL], 0.6, False) == ["close"]
    assert verdicts([seen, *[frame(wall())] * 3], [BALL], 0.6, False) == ["free"]


def test_sparse_unread_or_hidden_pixels_clear_nothing():
    sparse = wall(0)
    sparse[::3, ::3] = 4
    short_range = Camera(160, 120, 130.0, 130.0, 79.5, 59.5, max_depth_m=1)
    for later in (
        frame(sparse),
        frame(wall(0)),
        frame(wall(np.nan)),
        frame(wall(1)),
        frame(wall(), ORIGIN, short_range),
    ):
        assert verdicts([frame(with_ball()), *[later] * 5], [(0, 0, 1.55)]) == ["close"]


def test_a_wire_outlasts_views_that_could_have_missed_it():
    wire, missed, far = frame(with_wire()), frame(wall()), frame(wall(8), (0, 0, -4))
    assert verdicts([wire, *[far] * 20], [BALL]) == ["close"]
    assert verdicts([wire, missed, missed, wire, missed, missed], [BALL]) == ["close"]
    assert verdicts([wire, missed, missed, missed], [BALL]) == ["free"]


def test_a_row_does_not_depend_on_the_others():
    records, rows, cache = [frame(with_ball())], scattered(100), ObstacleMap()
    assert verdicts(records, rows) == [verdicts(records, [row], cache=cache)[0] for row in rows]


@pytest.mark.parametrize("scale", [1 / 64, 1, 64])
def test_utm_coordinates_and_scale_change_nothing(scale):
    world = at(5e5, 5e6, 100)
    world[:3, :3] = Rotation.random(random_state=0).as_matrix()
    eyes = np.array([[0.0, 0, 0], [0.5, 0, 0.2]])
    records = [depth_record(scale * with_ball(eye), world @ at(*scale * eye), CAMERA) for eye in eyes]
    moved = verdicts(
        records, scale * scattered() @ world[:3, :3].T + world[:3, 3], 0.1 * scale, True, world[:3, 3]
    )
    assert moved == verdicts([frame(with_ball(eye), eye) for eye in eyes], scattered())
    assert set(moved) == {"free", "close", "blocked", "unchecked"}


def test_a_cache_follows_new_moved_and_removed_records():
    ball, gone, cache = frame(with_ball()), frame(wall()), ObstacleMap()
    for records in ([], [ball], [ball, gone], [ball], [ball.moved(at(0.5, 0, 0))], [gone, ball], []):
        assert verdicts(records, scattered(), cache=cache) == verdicts(records, scattered())


def test_a_loop_closure_reads_no_image_again(monkeypatch):
    records, cache = [frame(with_ball()), frame(wall(), (3, 0, 0))], ObstacleMap()
    assert verdicts(records, [(0, 0, 1.55)], cache=cache) == ["close"]
    monkeypatch.delattr("nextview_models.planning.clearance.obstacle_map.tile_tree")
    assert verdicts([records[0].moved(at(0, 0, 0.5))], [(0, 0, 1.55)], paths=False, cache=cache) == ["free"]


def test_the_map_of_a_scene_that_keeps_replacing_its_records_stays_small():
    records, cache = [frame(wall()) for _ in range(60)], ObstacleMap()
    for first in range(50):
        cache.update(records[first : first + 10])
        assert cache.nbytes < 4 * 10 * records[0].nbytes


@pytest.mark.parametrize("shape", [(1, 1), (5, 17), (120, 160)])
def test_the_search_agrees_with_testing_every_reading(shape):
    rng, camera = np.random.default_rng(0), Camera(*shape[::-1], 130.0, 130.0, shape[1] / 2, shape[0] / 2)
    # Neighbours lie far apart in depth, so each reading has the radius of one with no slope.
    depth = 1 + np.indices(shape).sum(0) % 2 + rng.uniform(0, 0.5, shape).astype("f4")
    points, radii = (camera.rays() * depth[..., None]).reshape(-1, 3), 0.8 * 2**0.5 * depth.ravel() / 130
    ends, start = rng.choice(points, 200) + rng.normal(0, 0.06, (200, 3)), np.array([0.3, 0, 0.5])
    found = check_obstacles([frame(depth, camera=camera)], ends, start, 0.03, True)
    reach, moves = np.hypot(0.03, radii), ends - start
    np.testing.assert_array_equal(found.too_close, (cdist(ends, points) <= reach).any(1))
    shares = (moves @ (points - start).T / (moves**2).sum(1, keepdims=True)).clip(0, 1)
    gaps = np.linalg.norm(start + shares[..., None] * moves[:, None] - points, axis=-1)
    np.testing.assert_array_equal(found.path_blocked, ((gaps <= reach) & (shares > 0)).any(1))


def remnant_of(record, next_record):
    return Remnant(balls_of(record), record.world_from_sensor, next_record)


@pytest.mark.parametrize("depth", [with_ball(), with_wire()], ids=["ball", "wire"])
def test_a_remnant_masks_every_row_that_its_record_did_and_few_more(depth):
    earlier, seen, rows = frame(wall()), frame(depth, (0.1, 0, 0)), scattered(2000)
    whole = np.isin(verdicts([earlier, seen], rows), ["close", "blocked"])
    kept = np.isin(verdicts([earlier], rows, remnants=[remnant_of(seen, 1)]), ["close", "blocked"])
    assert kept[whole].all() and whole.sum() <= kept.sum() < whole.sum() + 0.1 * len(rows)


def test_only_later_records_clear_a_remnant():
    ball, gone = frame(with_ball()), frame(wall())
    assert verdicts([gone], [BALL], 0.6, False, remnants=[remnant_of(ball, 1)]) == ["close"]
    assert verdicts([gone], [BALL], 0.6, False, remnants=[remnant_of(ball, 0)]) == ["free"]


def test_a_remnant_keeps_only_what_later_records_neither_see_nor_see_through():
    ball, wire, far = frame(with_ball()), frame(with_wire()), frame(wall(8), (0, 0, -4))
    assert len(standing_balls([remnant_of(ball, 0)], [ball])[0]) == 0
    assert len(standing_balls([remnant_of(ball, 0)], [frame(wall())])[0]) == 0
    assert len(standing_balls([remnant_of(ball, 1)], [ball])[0]) == len(balls_of(ball))
    (left,) = standing_balls([remnant_of(wire, 0)], [far] * 5)
    assert np.count_nonzero(left[:, 2] == 2) == 120 // 4


@pytest.mark.parametrize("most_balls", [1, 30, 300])
def test_merged_remnants_leave_their_obstacles_unchecked_until_a_later_view(most_balls):
    empty, seen = frame(wall()), [frame(with_wire(), (0.7, 0, 0)), frame(with_ball())]
    (balls,) = merge_remnants([[remnant_of(record, 0) for record in seen]], most_balls)
    rows = scattered()[np.isin(verdicts(seen, scattered()), ["close", "blocked"])]
    assert len(balls) <= most_balls and "free" in verdicts([empty], rows)
    assert "free" not in verdicts([empty], rows, remnants=[Remnant(balls, np.eye(4), 1, merged=True)])
    assert verdicts([empty], rows, remnants=[Remnant(balls, np.eye(4), 0, True)]) == verdicts([empty], rows)
