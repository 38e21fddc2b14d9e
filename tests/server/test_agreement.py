"""Frames that cannot be of one scene are refused by name. Frames that only look odd are answered."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tests.server.doubles import EchoPlanner
from tests.server.tabletop import CAMERA

from nextview_client import Client, DepthFrame, InvalidRequest, PointCloud, Target, propose_candidates
from nextview_client.conventions import from_quaternion, from_rotation
from nextview_models.mapping.camera import Camera, facing
from nextview_server.embedded import local_server

ROUNDS = 10
RAYS = Camera(**vars(CAMERA)).rays().astype(float)
# Each block is its low and its high corner.
ROOM = np.array([[-3, -2.5, 0], [3.5, 3, 2.8]])
FLOOR = np.array([[-99, -99, -1], [99, 99, 0]])
CRATE = np.array([[0.3, 0.1, 0], [0.8, 0.4, 0.4]])
ON_THE_WALL = np.array([[3.2, 0, 1.2], [3.5, 0.4, 1.6]])
ON_THE_CEILING = np.array([[0, 0, 2.5], [0.3, 0.4, 2.8]])


def render(blocks, pose):
    inverse_rays, depth = 1 / ((RAYS @ pose[:3, :3].T).transpose(2, 0, 1) + 1e-12), np.inf
    for block in blocks:
        low, high = (block - pose[:3, 3])[..., None, None] * inverse_rays
        enter, leave = np.minimum(low, high).max(0), np.maximum(low, high).min(0)
        hit = (enter < leave) & (leave > 0)
        depth = np.minimum(depth, np.where(hit, np.where(enter > 0, enter, leave), np.inf))
    return depth


def around(block, azimuths_deg, elevations_deg=25, distance_m=1.3, roll_deg=0):
    azimuth, elevation = np.radians(np.broadcast_arrays(azimuths_deg, elevations_deg))
    ways = np.c_[np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    rolls = Rotation.from_euler("z", np.reshape(roll_deg, (-1, 1)), degrees=True).as_matrix()
    return facing(block.mean(0) + distance_m * ways, block.mean(0)) @ from_rotation(rolls, (0, 0, 0))


def seen(blocks, poses):
    return [(render(blocks, pose), pose) for pose in poses]


def misread(pose, places):
    quaternion = np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), places)
    return from_quaternion(quaternion, pose[:3, 3], order="xyzw")


@pytest.fixture(scope="module")
def client():
    with local_server(EchoPlanner()) as address, Client(address) as client:
        yield client


@pytest.fixture
def answered(client):
    def ask(frames, block=CRATE, table=None, **options):
        target = Target(block.mean(0), 1.1 * np.ptp(block, axis=0))
        frames = [DepthFrame(*frame, CAMERA) if isinstance(frame, tuple) else frame for frame in frames]
        table = propose_candidates(target, 32) if table is None else table
        return client.score_candidates(
            target, table, observations=frames, camera=CAMERA, **options
        ).valid.all()

    return ask


ARC = seen([CRATE, ROOM], around(CRATE, np.linspace(0, 50, 8)))
LEVEL_ARC = seen([CRATE, FLOOR], around(CRATE, np.linspace(0, 80, 5), distance_m=1.0))
ORBIT = seen([CRATE, FLOOR], around(CRATE, [0, 80, 150, 260], [20, 50, 35, 60]))


@pytest.mark.parametrize(
    "frames", [ARC, LEVEL_ARC, ORBIT, ARC[:1] * 100 + ARC], ids=["arc", "level", "orbit", "parked"]
)
@pytest.mark.parametrize("factor", [0.1, 0.2, 0.256, 4, 5])
def test_a_wrong_depth_unit_is_named_with_its_factor(answered, frames, factor):
    with pytest.raises(InvalidRequest, match=r"^depth: .* depth unit") as refusal:
        answered([(depth * factor, pose) for depth, pose in frames])
    assert float(str(refusal.value).split("about ")[1].split(". ")[0]) == pytest.approx(1 / factor, rel=0.06)


@pytest.mark.parametrize("frames", [ARC, ORBIT], ids=["arc", "orbit"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pose: misread(pose, 1), "wxyz quaternions"),
        (lambda pose: misread(pose, -1), "xyzw quaternions"),
        (lambda pose: from_rotation(pose[:3, :3].T, pose[:3, 3]), "transposed rotations"),
    ],
)
def test_misread_rotations_are_named_despite_a_frame_of_sky(answered, frames, spoil, cause):
    frames = [(depth, spoil(pose)) for depth, pose in [(np.full((120, 160), np.inf), frames[1][1]), *frames]]
    with pytest.raises(InvalidRequest, match=f"^world_from_camera: .*{cause}"):
        answered(frames)
    assert answered(frames, check_conventions=False)


def test_point_clouds_show_a_wrong_unit_too(answered):
    def clouds(factor):
        return [PointCloud((RAYS * factor * depth[..., None]).reshape(-1, 3), pose) for depth, pose in ARC]

    assert answered(clouds(1))
    with pytest.raises(InvalidRequest, match="unit"):
        answered(clouds(4))


def test_a_scene_is_checked_again_as_it_grows(client):
    target = Target(CRATE.mean(0), np.ptp(CRATE, axis=0))
    with client.open_scene() as scene, pytest.raises(InvalidRequest, match="unit"):
        for depth, pose in ARC:
            scene.observe(depth * 0.2, pose, CAMERA)
            scene.score_candidates(target, propose_candidates(target, 8))


@pytest.mark.parametrize("surroundings", [ROOM, FLOOR], ids=["room", "floor"])
def test_an_object_may_be_put_down_moved_or_taken_away(answered, surroundings):
    rng = np.random.default_rng(0)
    for _ in range(ROUNDS):
        count = rng.integers(3, 8)
        poses = around(CRATE, np.linspace(0, rng.choice([5, 40, 250]), count), 25, rng.uniform(0.6, 1.5))
        places = [[], [CRATE], [CRATE + np.r_[rng.normal(0, 0.15, 2), 0]]]
        (before, after), change = rng.permutation(3)[:2], rng.integers(1, count)
        frames = seen([surroundings, *places[before]], poses[:change])
        frames += seen([surroundings, *places[after]], poses[change:])
        assert answered(frames[:1] * rng.choice([0, 100]) + frames)


def test_odd_frames_and_poor_depth_are_no_reason_to_refuse(answered):
    rng = np.random.default_rng(0)
    spoilers = [
        lambda depth: depth * rng.normal(1, 0.04, depth.shape),
        lambda depth: np.where(rng.random(depth.shape) < 0.02, depth, 0),
        lambda depth: np.where(depth < 1.3, np.inf, depth),  # the crate is black
        lambda depth: np.where(depth > 1.4, np.inf, depth),  # the sensor has a short range
    ]
    for round in range(2 * ROUNDS):
        frames = [(spoilers[round % 4](depth), pose) for depth, pose in ARC[:: rng.integers(1, 4)]]
        error = from_rotation(Rotation.from_rotvec(rng.normal(0, 0.2, 3)).as_matrix(), rng.normal(0, 0.2, 3))
        odd = rng.integers(len(frames))
        frames[odd] = frames[odd][0], frames[odd][1] @ error
        assert answered(frames)


def test_a_held_object_may_be_seen_from_any_side_at_any_roll(answered):
    rng = np.random.default_rng(0)
    for _ in range(ROUNDS):
        block, count = np.outer([-0.5, 0.5], rng.choice([0.01, 0.2, 0.3], 3)), rng.integers(1, 8)
        azimuths, rolls = rng.uniform(0, 360, (2, count))
        assert answered(
            seen([block], around(block, azimuths, rng.uniform(-85, 85, count), 0.5, rolls)), block
        )


def test_a_ground_robot_may_wander_among_obstacles(answered):
    rng = np.random.default_rng(0)
    for _ in range(ROUNDS):
        obstacles = [CRATE * rng.uniform(0.3, 1) + np.r_[rng.uniform(-3, 3, 2), 0] for _ in range(6)]
        headings = np.linspace(0, rng.choice([0.5, 5.5]), rng.integers(3, 8))
        eyes = np.c_[np.cos(headings), np.sin(headings), 0 * headings] * rng.uniform(0.3, 2) + (0, 0, 0.7)
        frames = seen([FLOOR, *obstacles], facing(eyes, eyes * (1.8, 1.8, 0)))
        assert answered([(np.where(depth < 2, depth, 0), pose) for depth, pose in frames])


def test_a_bare_floor_proves_nothing(answered):
    """From one height, its frames would also overlap and agree with another unit or other axes."""
    over = around(CRATE, np.arange(0, 360, 60), 40, 2.0)
    for aims in (over[:, :3, 3] * (1.01, 1.01, 0), over[:, :3, 3] * (1.8, 1.8, 0)):
        assert answered(seen([FLOOR], facing(over[:, :3, 3], aims)))


@pytest.mark.parametrize(
    ("block", "azimuths_deg", "elevations_deg", "roll_deg"),
    [
        (ON_THE_WALL, (115, 165), (-15, 15), -90),
        (ON_THE_WALL, (115, 245), (-30, 30), 90),
        (ON_THE_CEILING, (0, 360), (-60, -20), 180),
    ],
)
def test_a_rolled_camera_may_face_a_wall_or_ceiling(answered, block, azimuths_deg, elevations_deg, roll_deg):
    rng = np.random.default_rng(0)
    for count in rng.integers(1, 6, ROUNDS):
        angles = rng.uniform(*azimuths_deg, count), rng.uniform(*elevations_deg, count)
        poses = around(block, *angles, 1.0, roll_deg)
        frames = seen([block, ROOM], poses)
        assert answered(frames, block) and answered(frames, block, poses)


def test_a_wrong_up_is_named_even_with_candidates_proposed_for_it(answered):
    y_up_from_z_up = from_rotation(Rotation.from_euler("x", -90, degrees=True).as_matrix(), (0, 0, 0))
    with pytest.raises(InvalidRequest, match=r"^up: .* \(0, 1, 0\)"):
        answered([(depth, y_up_from_z_up @ pose) for depth, pose in ARC], CRATE @ y_up_from_z_up[:3, :3].T)
