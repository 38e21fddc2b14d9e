"""A sound request for every RPC, for the fuzzer to damage."""

import copy
import functools
from dataclasses import replace

import numpy as np
from tests.server.tabletop import CENTER, TABLE, TARGET, render, view

from nextview_client import DepthFrame, Intrinsics, PointCloud, Target
from nextview_client.ledger import reading_of
from nextview_client.routes import route_request
from nextview_client.scanning import propose_request
from nextview_client.scoring import qh_request, score_request
from nextview_client.v1 import culling_pb2 as culling
from nextview_client.v1 import nextview_pb2
from nextview_client.v1 import planning_pb2 as planning
from nextview_client.v1 import scanning_pb2 as scanning
from nextview_client.views import feature_views, kernel_views

SCENE, BY_DESCRIPTORS, BY_LANDMARKS = (
    "scene-to-be-fuzzed",
    "descriptors-to-be-fuzzed",
    "landmarks-to-be-fuzzed",
)
CAMERA = Intrinsics(32, 24, 26.0, 26.0, 15.5, 11.5)
ROWS = TABLE[:8]
DESCRIPTORS = np.random.default_rng(0).normal(size=(6, 5)).cumsum(0)
FEATURES = {
    BY_DESCRIPTORS: feature_views(DESCRIPTORS, None).message(),
    BY_LANDMARKS: feature_views(None, [np.arange(first, first + 8) for first in range(6)]).message(),
}
OPTIONS = culling.CullOptions(tau=0.5, min_keyframes=1, objective="unique")
FORGOTTEN = culling.Forgotten(culled=3, worst_unexplained=0.2, pinned_ids=[1], lowest_id=-9, highest_id=-3)
Edit = culling.EditKeyframesRequest


def observations(first_id):
    """Float depth with a finer window, integer depth and a point cloud. The first and last have labels."""
    poses = [view(first_id + azimuth) for azimuth in range(3)]
    points = np.random.default_rng(0).normal((0, 0, 1), 0.1, (40, 3))
    readings = [
        DepthFrame(
            depth := render(poses[0], CAMERA), poses[0], CAMERA, labels=1 - np.digitize(depth, (1.2, 3))
        ),
        DepthFrame((render(poses[1], CAMERA) * 1000).astype(np.uint16), poses[1], CAMERA, 0.001),
        PointCloud(points, poses[2], labels=np.arange(40) % 3 - 1),
    ]
    messages = [planning.Observation(id=first_id + row) for row in range(3)]
    for reading, message in zip(readings, messages, strict=True):
        reading.write(message)
    messages[0].depth.detail.MergeFromString(messages[0].depth.SerializeToString())
    return messages


def restoring():
    """What a handle sends that has three observations of its own, and knows of some that have gone."""
    sent = observations(10)
    readings, Entry = [reading_of(observation) for observation in sent], planning.LedgerEntry
    ledger = planning.Ledger(
        revision=9, seen=[{"writer": 7, "number": 9}], dropped_ids=[13, 14], dropped_span=[20, 30]
    )
    balls = np.array([[0, 0, 1, 0.05, 0.01, 0.1, 1], [0.1, 0, 0.5, 0.2, 0.01, 0.1, 3]], "<f4")
    kinds = [
        *({"digest": reading.digest} for reading in readings),
        {
            "state": Entry.STATE_CULLED,
            "remains": {"sample": balls[:, :3].tobytes(), "balls": balls.tobytes()},
        },
        {"state": Entry.STATE_DROPPED, "remains": {"balls": balls.tobytes(), "merged": True}},
        {"state": Entry.STATE_LOST, "digest": 1},
    ]
    for row, kind in enumerate(kinds):
        added = {"added_ns": 100 + row, "added_by": [{"writer": 7, "number": 1 + row}]}
        ledger.entries.add(id=10 + row, world_from_sensor=view(10 + row).tobytes(), **added, **kind)
    Restore = functools.partial(planning.RestoreSceneRequest, scene_id=SCENE, handle_id=7)
    return Restore(readings=readings), Restore(
        ledger=ledger, offered=[reading.digest for reading in readings]
    )


def resetting():
    """Calls that bring the scene and the keyframe sets back to a known state."""
    world = planning.World(up=(0, 0, 1), skip_convention_checks=True)
    yield "CloseScene", planning.CloseSceneRequest(scene_id=SCENE)
    yield "OpenScene", planning.OpenSceneRequest(scene_id=SCENE, world=world)
    yield "Observe", planning.ObserveRequest(scene_id=SCENE, observations=observations(0))
    yield "RestoreScene", restoring()[0]
    for id, views in FEATURES.items():
        yield "CloseKeyframes", culling.CloseKeyframesRequest(keyframes_id=id)
        yield (
            "OpenKeyframes",
            culling.OpenKeyframesRequest(keyframes_id=id, centered=id == BY_DESCRIPTORS, forgotten=FORGOTTEN),
        )
        yield "EditKeyframes", Edit(keyframes_id=id, action=Edit.ACTION_ADD, ids=range(6), views=views)


def working():
    """Calls that succeed in that state, or after one of the others. A stream is a list."""
    yield "GetServerInfo", nextview_pb2.Empty()
    yield "DescribeScene", planning.DescribeSceneRequest(scene_id=SCENE)
    for observation in observations(3):
        yield "Observe", planning.ObserveRequest(scene_id=SCENE, observations=[observation])
    corrected = planning.ObservationPoses(ids=[0, 1], world_from_sensors=TABLE[:2].tobytes())
    yield "ReviseScene", planning.ReviseSceneRequest(scene_id=SCENE, corrected=corrected, removed_ids=[2])
    yield from _with_a_handle()
    yield from _scoring()
    yield from _scanning()
    yield from _culling()


def _with_a_handle():
    readings, ledger = restoring()
    yield "RestoreScene", readings
    # Several times, as the calls after it only then meet its entries.
    for accept_loss in (False, False, True):
        ledger.accept_loss = accept_loss
        yield "RestoreScene", copy.deepcopy(ledger)
    (observation, *_), digests = observations(6), ledger.offered
    edit = {"scene_id": SCENE, "handle": {"id": 8, "edit": 1}}
    yield "Observe", planning.ObserveRequest(observations=[observation], digest=5, **edit)
    for id in (8, 9, 10):
        yield "AbandonEdit", planning.AbandonEditRequest(scene_id=SCENE, handle={"id": id, "edit": 1})
    corrected = planning.ObservationPoses(ids=[10, 11, 12, 0, 25], world_from_sensors=TABLE[:5].tobytes())
    yield (
        "ReviseScene",
        planning.ReviseSceneRequest(scene_id=SCENE, corrected=corrected, handle={"id": 9, "edit": 1}),
    )
    yield (
        "CullHistory",
        culling.CullHistoryRequest(scene_id=SCENE, options={"keep": 2}, handle={"id": 10, "edit": 1}),
    )
    yield "DescribeScene", planning.DescribeSceneRequest(scene_id=SCENE, digests=digests, handle={"id": 8})


def _scoring():
    everything = {
        "world_from_current": view(0),
        "camera": CAMERA,
        "max_step_m": 2.0,
        "reachable": TABLE[8:12],
        "family": np.arange(8) % 3,
        "top_k": 3,
        "clearance_m": 0.05,
        "check_paths": True,
        "cost": np.arange(8) / 100,
        "explain": True,
        "policy": True,
    }
    for options in ({}, everything):
        scoring = score_request(TARGET, ROWS, np.arange(8) > 0, options)
        planned = qh_request(TARGET, ROWS, None, 2, 0.9, options)
        scoring.scene_id = planned.candidates.scene_id = SCENE
        yield "ScoreCandidates", scoring
        yield "EvaluateQH", planned
    scanning = {"tolerance_m": 0.01, "coverage_goal": 0.9, "rank_by": "coverage", "top_k": 2, "explain": True}
    for options in (scanning, scanning | {"avoid_unseen": True, "clearance_m": 0.05}):
        scoring = score_request(replace(TARGET, label=1), ROWS, None, options)
        scoring.scene_id, scoring.handle.id = SCENE, 8
        yield "ScoreCandidates", scoring
    stateless = score_request(TARGET, ROWS, None, {})
    stateless.inline_scene.observations.extend(observations(0))
    yield "ScoreCandidates", stateless


def _scanning():
    found = scanning.FindTargetRequest(scene_id=SCENE, near_m=CENTER)
    surface = scanning.FuseSurfaceRequest(scene_id=SCENE)
    for message in (found.earlier, surface.target):
        TARGET.write(message)
    yield "FindTarget", found
    yield "FindTarget", scanning.FindTargetRequest(scene_id=SCENE, label=1)
    yield "FuseSurface", surface
    shared = {"camera": CAMERA, "clearance_m": 0.05, "avoid_unseen": True, "tolerance_m": 0.02}
    bounds = {"floor_m": 0.1, "ceiling_m": 2, "workspace": Target(CENTER, (3, 3, 3)), "distances_m": (0.5, 2)}
    limits = {
        "budget_m": 4,
        "view_cost_m": 0.1,
        "max_views": 3,
        "weights": (1, 2),
        "travel_m": np.ones((9, 9)),
    }
    proposal = propose_request(TARGET, 8, shared | bounds)
    route = route_request([TARGET] * 2, ROWS, None, shared | limits)
    proposal.candidates.scene_id = route.candidates.scene_id = SCENE
    yield "Propose", proposal
    yield "PlanRoute", route


def _culling():
    Cull = culling.CullHistoryRequest
    kernel = kernel_views(np.corrcoef(DESCRIPTORS), "similarity")
    for views in (kernel.message(), *FEATURES.values()):
        yield "CullHistory", Cull(views=views, options=OPTIONS, ids={"ids": range(6)}, history_ids=[2])
    header = culling.CullUpload(request=Cull(views=kernel.header, options=OPTIONS))
    yield "UploadAndCull", [header, culling.CullUpload(data=kernel.message().data)]
    yield "CullHistory", Cull(scene_id=SCENE, options=OPTIONS)
    by_landmarks = culling.CullOptions(keep=2, objective="landmarks", min_shared=6)
    yield "CullHistory", Cull(views=FEATURES[BY_LANDMARKS], options=by_landmarks)
    yield "CullHistory", Cull(keyframes_id=BY_LANDMARKS, options=by_landmarks)
    for id, views in FEATURES.items():
        yield "EditKeyframes", Edit(keyframes_id=id, action=Edit.ACTION_ARCHIVE, ids=[-20, -21])
        yield "CullHistory", Cull(keyframes_id=id, options=OPTIONS)
        yield "Unexplained", culling.UnexplainedRequest(keyframes_id=id, views=views)
        yield "EditKeyframes", Edit(keyframes_id=id, action=Edit.ACTION_ADD, ids=range(6, 12), views=views)
        yield "EditKeyframes", Edit(keyframes_id=id, action=Edit.ACTION_UPDATE, ids=range(6), views=views)
        yield "EditKeyframes", Edit(keyframes_id=id, action=Edit.ACTION_REMOVE, ids=[3])
