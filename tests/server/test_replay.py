"""What the client does when the server has lost a scene, or the network a reply."""

import asyncio
import itertools
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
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


def restores(server):
    return metric(server, "grpc_server_handled_total", grpc_method="RestoreScene")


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


def lose_reply_to_removal(server, relay, scene):
    relay.deaf = True
    with pytest.raises(DeadlineExceeded):
        scene.remove([1], timeout_s=0.3)
    wait_until(lambda: len(server.scenes.get(scene.id).records) == 2)
    relay.cut()


def test_an_edit_whose_call_raised_is_undone_without_a_replay(server, relay, connect):
    client = connect(relay)
    with client.open_scene() as scene:
        scan(scene, POSES[:3])
        lose_reply_to_removal(server, relay, scene)
        assert_holds(scene, client, POSES[:3])
        assert scan(scene, POSES[3:4])[0].id == 3 and restores(server) == 0


def test_an_edit_whose_call_raised_stands_once_another_process_has_seen_it(server, relay, connect):
    client = connect(relay)
    with client.open_scene() as scene:
        scan(scene, POSES[:3])
        lose_reply_to_removal(server, relay, scene)
        assert list(connect(server).attach_scene(scene.id).observation_poses()) == [0, 2]
        assert_holds(scene, client, POSES[:3:2])


def test_a_silent_connection_is_replaced_within_a_calls_deadline(relay, connect):
    client = connect(relay)
    with client.open_scene() as scene:
        scan(scene, POSES[:1])
        relay.go_silent()
        scene.observe(render(POSES[1]), POSES[1], CAMERA, timeout_s=15)
        assert_holds(scene, client, POSES[:2])


def test_a_slow_link_is_not_taken_for_a_silent_one(server, relay, connect):
    relay.bytes_a_second = 400_000
    scores = connect(relay).score_candidates(TARGET, TABLE, observations=frames(POSES), timeout_s=60)
    np.testing.assert_array_equal(scores.rri, fresh_scores(connect(server), POSES))


def test_a_long_call_outlasts_the_pings_that_watch_its_connection(server, connect, planner):
    with connect(server).open_scene() as scene, ThreadPoolExecutor() as pool:
        scan(scene, POSES[:1])
        planner.open.clear()
        slow = pool.submit(scene.score_candidates, TARGET, TABLE)
        time.sleep(6)
        planner.open.set()
        assert slow.result().best is not None
    assert metric(server, "grpc_server_handled_total", grpc_method="ScoreCandidates") == 1


async def test_a_cancelled_opening_or_closing_leaves_nothing_open(server):
    async def use(opening):
        async with opening():
            pass

    async with AsyncClient(server.address) as client:
        for opening, delay_s in itertools.product((client.open_scene, client.open_keyframes), range(50)):
            task = asyncio.create_task(use(opening))
            await asyncio.sleep(delay_s / 20_000)
            task.cancel()
            await asyncio.wait([task])
    assert metric(server, "nextview_scenes") == metric(server, "nextview_keyframe_sets") == 0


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
        with pytest.raises(NotFound, match=r"was closed.* lost 40 of"):
            attached.score_candidates(TARGET, TABLE, timeout_s=0.3)
        waiting = [pool.submit(attached.score_candidates, TARGET, TABLE) for _ in range(4)]
        slam.observation_poses()
        for scores in waiting:
            np.testing.assert_array_equal(scores.result().rri, fresh_scores(client, POSES))


def test_two_observers_bring_back_one_scene_in_its_order(server, connect, lose):
    client = connect(server)
    with client.open_scene() as first:
        second = connect(server).attach_scene(first.id)
        scan(first, POSES[:2])
        others = scan(second, POSES[2:4])
        second.remove([1])
        revision = scan(first, POSES[4:5])[0].revision
        lose(first)
        with pytest.raises(NotFound, match=f"lost 2 .* {others[0].id}, {others[1].id}.* accept_loss"):
            first.observation_poses(timeout_s=1)
        for scene in (second, first):
            assert_holds(scene, client, [POSES[row] for row in (0, 2, 3, 4)])
            assert scene.revision == revision


def test_a_correction_outlives_its_process_once_another_has_had_an_answer_from_it(server, connect, lose):
    with connect(server).open_scene() as scene:
        scan(scene, POSES[:3])
        connect(server).attach_scene(scene.id).correct_poses({0: POSES[5]}, remove=[1])
        before = scene.score_candidates(TARGET, TABLE)
        lose(scene)
        after = scene.score_candidates(TARGET, TABLE)
    np.testing.assert_array_equal(after.rri, before.rri)
    assert after.revision == before.revision


def test_a_correction_that_the_observer_never_heard_of_comes_back_with_a_new_revision(server, connect, lose):
    with connect(server).open_scene() as scene:
        scan(scene, POSES[:2])
        slam = connect(server).attach_scene(scene.id)
        slam.correct_poses({0: POSES[5]}, remove=[1])
        lose(scene)
        scan(scene, POSES[2:3])
        revisions = scene.revision, slam.revision
        for handle in (slam, scene):
            np.testing.assert_equal(handle.observation_poses(), {0: POSES[5], 2: POSES[2]})
            assert handle.revision > max(revisions)


def test_an_accepted_loss_holds_for_every_handle_until_the_writer_returns(server, connect, lose):
    client = connect(server)
    with client.open_scene() as scene:
        away, planner = (connect(server).attach_scene(scene.id) for _ in range(2))
        (lost,), _ = scan(away, POSES[:1]), scan(scene, POSES[1:2])
        planner.observation_poses()
        assert scene.accept_loss() == ()
        lose(scene)
        assert scene.accept_loss() == (lost.id,)
        scene.correct_poses({lost.id: POSES[0]})
        assert_holds(planner, client, POSES[1:2])
        for handle in (away, planner):
            assert_holds(handle, client, POSES[:2])


def test_an_abandoned_replay_blocks_nobody_and_goes_on_later(server, connect, lose, monkeypatch):
    client = connect(server)
    with client.open_scene() as scene:
        other = connect(server).attach_scene(scene.id)
        scan(scene, POSES[:1])
        scan(other, POSES[1:])
        lose(scene)
        call, batches = other._inner._transport.call, []

        async def one_batch_a_call(method, request, *rest):
            reply = await call(method, request, *rest)
            if getattr(request, "readings", None):
                batches.append(len(request.readings))
                raise DeadlineExceeded
            return reply

        monkeypatch.setattr(other._inner._transport, "call", one_batch_a_call)
        for _ in range(10):
            with pytest.raises(DeadlineExceeded):
                other.observation_poses()
            assert_holds(scene, client, POSES[:1])
        assert_holds(other, client, POSES)
        assert sum(batches) == len(POSES) - 1


def test_a_client_in_another_language_resends_its_frames_to_a_python_planner(server, connect, stub_for, lose):
    stub, client, id = stub_for(server), connect(server), "a" * 16
    requests = [pb.ObserveRequest(scene_id=id, observations=[{"id": row}]) for row in range(3)]
    for request, frame in zip(requests, frames(POSES[:3]), strict=True):
        frame.write(request.observations[0])

    def send_all():
        stub.OpenScene(pb.OpenSceneRequest(scene_id=id))
        for request in requests:
            stub.Observe(request)

    send_all()
    planner = client.attach_scene(id)
    planner.correct_poses({1: POSES[9]})
    before = planner.score_candidates(TARGET, TABLE).rri
    for _ in range(2):
        lose(planner)
        with pytest.raises(NotFound):
            planner.observation_poses(timeout_s=0.3)
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            stub.Observe(requests[2])
        send_all()
        np.testing.assert_array_equal(planner.score_candidates(TARGET, TABLE).rri, before)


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
