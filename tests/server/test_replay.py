"""What the client does when the server has lost a scene, or the network a reply."""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tests.server.probes import Relay, metric, wait_until
from tests.server.tabletop import CAMERA, TABLE, TARGET, frames, fresh_scores, render, scan, view

from nextview_client import AsyncClient, Client, DeadlineExceeded, InvalidRequest, NotFound, Unavailable
from nextview_client.v1 import culling_pb2
from nextview_client.v1 import planning_pb2 as pb

POSES = [view(azimuth) for azimuth in np.linspace(0, 6, 40)]


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def lose(server, stub_for):
    return lambda scene: stub_for(server).CloseScene(pb.CloseSceneRequest(scene_id=scene.id))


@pytest.fixture
def relay(server, stack):
    relay = Relay(server.address)
    stack.callback(relay.close)
    return relay


def assert_holds(scene, client, poses):
    np.testing.assert_array_equal(scene.score_candidates(TARGET, TABLE).rri, fresh_scores(client, poses))


def test_an_expired_scene_comes_back_with_its_corrections_and_revision(serve, connect):
    server = serve(idle_expiry_s=0.3, max_observations=32)
    with connect(server).open_scene() as scene:
        scan(scene, POSES)
        scene.correct_poses({0: view(0.05)}, remove=[39])
        before = scene.score_candidates(TARGET, TABLE)
        wait_until(lambda: metric(server, "nextview_scenes") == 0)
        after = scene.score_candidates(TARGET, TABLE)
        scene.correct_poses(dict(enumerate(POSES[:39])))  # names the thinned ones too
    np.testing.assert_array_equal(after.rri, before.rri)
    assert after.revision == before.revision and metric(server, "nextview_expired_total") >= 1


def test_an_observation_whose_reply_was_lost_counts_once(server, relay, connect):
    client = connect(relay)
    with client.open_scene() as scene, ThreadPoolExecutor() as pool:
        scan(scene, POSES[:1])
        relay.deaf = True
        retried = pool.submit(scan, scene, POSES[1:2])
        wait_until(lambda: metric(server, "nextview_observations_total") == 2)
        relay.cut()
        assert retried.result()[0].id == 1
        assert_holds(scene, client, POSES[:2])


def test_an_edit_whose_call_raised_is_undone(server, relay, connect):
    client = connect(relay)
    with client.open_scene() as scene:
        scan(scene, POSES[:3])
        relay.deaf = True
        with pytest.raises(DeadlineExceeded):
            scene.remove([1], timeout_s=0.3)
        wait_until(lambda: len(connect(server).attach_scene(scene.id).observation_poses()) == 2)
        relay.cut()
        assert_holds(scene, client, POSES[:3])


def test_a_cull_whose_reply_was_lost_is_reported_by_its_retry(server, relay, connect):
    descriptors = np.random.default_rng(0).random((40, 8))
    with connect(relay).open_keyframes() as keyframes, ThreadPoolExecutor() as pool:
        keyframes.add(range(40), descriptors)
        relay.deaf = True
        retried = pool.submit(keyframes.cull)
        wait_until(lambda: metric(server, "nextview_culled_views_total") > 0)
        relay.cut()
        assert len(retried.result().culled) == 30


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize("kind", ["descriptors", "landmarks"])
def test_a_keyframe_set_that_is_lost_before_every_cull_answers_as_one_that_never_was(
    server, connect, stub_for, kind, centered
):
    rng, client = np.random.default_rng(1), connect(server)
    features = {
        "descriptors": np.cumsum(rng.normal(size=(90, 24)), 0),
        "landmarks": [np.arange(2 * row, 2 * row + rng.integers(40, 60)) for row in range(90)],
    }[kind]
    with client.open_keyframes(centered=centered) as steady, client.open_keyframes(centered=centered) as lost:
        for start in (0, 30, 60):
            for keyframes in (steady, lost):
                keyframes.add(range(start, start + 30), **{kind: features[start : start + 30]})
                keyframes.update(start + 1, **{kind: features[start + 2]})
                keyframes.remove(start + 5)
            stub_for(server).CloseKeyframes(culling_pb2.CloseKeyframesRequest(keyframes_id=lost.id))
            expected, got = steady.cull(), lost.cull()
            assert list(got.culled) == list(expected.culled) != []
            assert got.worst_unexplained == pytest.approx(expected.worst_unexplained)


def test_an_attached_planner_waits_for_the_observer_and_never_sees_half_a_scene(server, connect, lose):
    client = connect(server)
    with client.open_scene() as slam, ThreadPoolExecutor() as pool:
        scan(slam, POSES)
        attached = connect(server).attach_scene(slam.id)
        lose(slam)
        with pytest.raises(NotFound):
            attached.score_candidates(TARGET, TABLE, timeout_s=0.3)
        waiting = [pool.submit(attached.score_candidates, TARGET, TABLE) for _ in range(4)]
        slam.observation_poses()
        for scores in waiting:
            np.testing.assert_array_equal(scores.result().rri, fresh_scores(client, POSES))


def test_a_scene_is_not_scored_until_its_replay_is_complete(server, connect, stub_for):
    opening = pb.OpenSceneRequest(scene_id="a" * 16, writer=pb.Writer(id=1, edits=2), replay_edits=1)
    stub_for(server).OpenScene(opening)
    with pytest.raises(Unavailable, match="being replayed"):
        connect(server).attach_scene(opening.scene_id, timeout_s=0.3)
    stub_for(server).Observe(pb.ObserveRequest(scene_id=opening.scene_id, writer=opening.writer))
    assert connect(server).attach_scene(opening.scene_id).observation_poses() == {}


def test_two_observers_each_bring_back_their_own_views(server, connect, lose):
    client = connect(server)
    with client.open_scene() as first:
        second = connect(server).attach_scene(first.id)
        scan(first, POSES[:2])
        scan(second, POSES[2:4])
        second.remove([1])
        scan(first, POSES[4:5])
        lose(first)
        first.observation_poses()
        assert_holds(second, client, [POSES[row] for row in (0, 4, 2, 3)])


def test_a_call_to_no_server_ends_by_its_deadline():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        started = time.monotonic()
        client = Client(f"127.0.0.1:{unused.getsockname()[1]}", timeout_s=0.4)
        with client, pytest.raises((Unavailable, DeadlineExceeded)):
            client.open_scene()
    assert time.monotonic() - started < 3


async def test_the_asyncio_client_replays_and_answers_as_the_blocking_one(server, connect, lose):
    expected = fresh_scores(connect(server), POSES[:3])
    async with AsyncClient(server.address) as client, client.open_scene() as scene:
        await asyncio.gather(*(scene.observe(render(pose), pose, CAMERA) for pose in POSES[:3]))
        lose(scene)
        attached_later = client.attach_scene(scene.id)
        replies = await asyncio.gather(
            scene.score_candidates(TARGET, TABLE),
            scene.evaluate_qh(TARGET, TABLE, horizon=2),
            client.score_candidates(TARGET, TABLE, observations=frames(POSES[:3])),
        )
        replies.append(await (await attached_later).score_candidates(TARGET, TABLE))
        with pytest.raises(InvalidRequest, match="no volume"):
            await scene.score_candidates(type(TARGET)((0, 0, 0), (1, 0, 1)), TABLE)
        assert len((await client.cull_history(np.ones((600, 600)))).kept) == 10
    for scores in replies:
        np.testing.assert_array_equal(scores.rri, expected)
