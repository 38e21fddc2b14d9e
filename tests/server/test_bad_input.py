"""Each refusal names its field and cause, and leaves the scene as it was."""

from dataclasses import replace

import grpc
import numpy as np
import pytest
from tests.server.doubles import EchoPlanner
from tests.server.tabletop import CAMERA, CENTER, SIDES, TABLE, TARGET, render, scan, view

from nextview_client import Client, InvalidRequest, Target
from nextview_client.v1 import planning_pb2 as pb
from nextview_server.embedded import local_server

POSE = view(1)
DEPTH = render(POSE)
SHEAR = np.array([[1, 0.1, 0, 0], [0, 0.995, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def observe(depth=DEPTH, pose=POSE, camera=CAMERA, **options):
    return lambda scene: scene.observe(depth, pose, camera, **options)


def score(target=TARGET, poses=TABLE, **options):
    return lambda scene: scene.evaluate_qh(target, poses, **{"horizon": 2} | options)


BAD_CALLS = {
    r"depth: expected shape \(N, M\)": observe(depth=np.dstack([DEPTH] * 3)),
    "depth: .* does not match the camera": observe(depth=DEPTH[:60]),
    "depth: .* transposed": observe(depth=DEPTH.T),
    "depth: uint16 depth has no scale": observe(depth=(DEPTH * 1000).astype(np.uint16)),
    "depth: .* millimetres": observe(depth=DEPTH * 1000),
    "depth: .* negative": observe(depth=-DEPTH),
    "depth: expected an array of numbers, got NoneType": observe(depth=None),
    "depth_unit_m: 5000 is not the metres in one unit": observe(depth_unit_m=5000),
    r"world_from_camera: expected shape \(4, 4\)": observe(pose=POSE[:3]),
    "world_from_camera: .* transposed": observe(pose=POSE.T),
    "world_from_camera: not rigid.* scale": observe(pose=POSE * (1.1, 1.1, 1.1, 1)),
    "world_from_camera: not rigid": observe(pose=POSE @ SHEAR),
    "world_from_camera: mirrored": observe(pose=POSE * (1, -1, 1, 1)),
    "world_from_camera: holds NaN": observe(pose=POSE * np.nan),
    "camera: expected Intrinsics": observe(camera=np.eye(3)),
    "id: expected integers": observe(id=1.5),
    "points_m: expected shape": lambda scene: scene.observe_points(np.ones((3, 50)), POSE),
    "points_m: .* millimetres": lambda scene: scene.observe_points(np.full((50, 3), 900.5), POSE),
    "ids: .* no observation with id 9": lambda scene: scene.correct_poses({0: POSE, 9: POSE}),
    "remove: .* no observation with id 9": lambda scene: scene.remove([0, 9]),
    r"world_from_sensors\[0\]: mirrored": lambda scene: scene.correct_poses({0: POSE * (1, -1, 1, 1)}),
    "target.extents: .* no volume": score(Target(CENTER, (1, 0, 1))),
    "target.center: holds NaN": score(Target((0, np.nan, 0), SIDES)),
    "target.center: expected shape": score(Target((0, 0), SIDES)),
    "target.rotation: mirrored": score(Target(CENTER, SIDES, -np.eye(3))),
    r"poses: expected shape \(N, 4, 4\)": score(poses=TABLE[:, :3]),
    "poses: not an array": score(poses=[POSE, POSE[:3]]),
    r"mask: expected shape \(48,\)": score(mask=[True] * 47),
    "mask: .* not row numbers": score(mask=np.arange(48)),
    "horizon: must be at least 1": score(horizon=0),
    "horizon: expected a whole number": score(horizon=2.5),
    "discount: 1.5": score(discount=1.5),
    "max_step_m: -1": score(max_step_m=-1),
    "clearance_m: nan": score(clearance_m=np.nan),
    "top_k: -1 is negative": score(top_k=-1),
    "cost: row 0 is NaN": score(cost=np.full(48, np.nan)),
    "family: expected shape": score(family=[1, 2]),
    r"reachable\[1\]: .* transposed": score(reachable=[POSE, POSE.T]),
    "reachable: holds no pose": score(reachable=[]),
    "world_from_current: .* transposed": score(world_from_current=POSE.T),
    "timeout_s: 0": score(timeout_s=0),
}


@pytest.fixture(scope="module")
def scene():
    with local_server(EchoPlanner()) as address, Client(address) as client, client.open_scene() as scene:
        scan(scene, [view(0)])
        yield scene


@pytest.mark.parametrize("message", BAD_CALLS)
def test_a_bad_call_is_refused_and_changes_nothing(scene, message):
    before = scene.score_candidates(TARGET, TABLE)
    with pytest.raises(InvalidRequest, match=f"^{message}"):
        BAD_CALLS[message](scene)
    after = scene.score_candidates(TARGET, TABLE)
    assert after.revision == before.revision == 1
    np.testing.assert_array_equal(after.rri, before.rri)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fx": 0}, "camera.fx"),
        ({"fy": 0.8}, "camera.fy: .* in pixels"),
        ({"cx": np.nan}, "camera.cx"),
        ({"width": 0}, "1 to 16,777,216 pixels"),
        ({"cx": 960, "cy": 720}, "larger image"),
        ({"min_depth_m": 2, "max_depth_m": 1}, "no range"),
    ],
)
def test_a_bad_camera_is_refused(change, message):
    with pytest.raises(InvalidRequest, match=message):
        replace(CAMERA, **change)


def test_untidy_input_is_taken(echo):
    depth = np.where(DEPTH > 0, DEPTH, np.nan).astype(">f8")
    with echo.open_scene(up=[0, 0, 9.81]) as scene:
        scene.observe(np.asfortranarray(depth), POSE.round(3).tolist(), replace(CAMERA, width=160.0))
        scene.observe(np.zeros_like(DEPTH), POSE.astype(np.float32), CAMERA)
        assert scene.score_candidates(TARGET, list(TABLE), [1] * 48, family=["shell"] * 48).valid.all()
        assert scene.score_candidates(TARGET, []).best is None


def test_an_empty_scene_needs_the_current_pose_and_the_camera(echo):
    with echo.open_scene() as scene:
        with pytest.raises(InvalidRequest, match="world_from_current: required"):
            scene.score_candidates(TARGET, TABLE)
        assert scene.score_candidates(TARGET, TABLE, world_from_current=POSE, camera=CAMERA).valid.all()


def test_a_misspelt_option_is_not_ignored(scene):
    with pytest.raises(TypeError, match="clearence_m"):
        scene.score_candidates(TARGET, TABLE, clearence_m=0.1)


def test_the_server_checks_a_raw_clients_bytes(serve, stack):
    channel = stack.enter_context(grpc.insecure_channel(serve().address))
    candidates = pb.ScoreCandidatesRequest(inline_scene={}, world_from_candidates=b"x" * 100)
    image = {"camera": vars(CAMERA), "uint16": bytes(2 * DEPTH.size)}
    unscaled = pb.ScoreCandidatesRequest(
        inline_scene={"observations": [{"world_from_sensor": POSE.ravel(), "depth": image}]}
    )
    for data, message in {
        b"\xff\xff": "not a nextview.v1.ScoreCandidatesRequest",
        b"": "give a scene_id or an inline_scene",
        candidates.SerializeToString(): "poses: 100 bytes",
        unscaled.SerializeToString(): "uint16 depth has no scale",
    }.items():
        with pytest.raises(grpc.RpcError, match=message) as refusal:
            channel.unary_unary("/nextview.v1.NextView/ScoreCandidates")(data)
        assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT
