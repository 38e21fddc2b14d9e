"""Batching, fairness, limits and the failures of the worker."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tests.server.probes import is_healthy, metric, wait_until
from tests.server.tabletop import CAMERA, TABLE, TARGET, frames, scan, view

from nextview_client import DeadlineExceeded, InvalidRequest, NextviewError, Overloaded, Unavailable


def ask(client, table=TABLE, **options):
    return client.score_candidates(
        TARGET, table, observations=[], world_from_current=view(0), camera=CAMERA, **options
    )


@pytest.fixture
def pool():
    with ThreadPoolExecutor(16) as pool:
        yield pool


@pytest.fixture
def queue_up(planner, pool, connect):
    """Holds the worker on one call, and queues `calls` behind it in order."""

    def queue_up(server, calls):
        planner.open.clear()
        pool.submit(ask, connect(server))
        assert planner.entered.wait(10)
        futures = []
        for call in calls:
            futures.append(pool.submit(ask, *call))
            wait_until(lambda: metric(server, "nextview_queue_length") == len(futures))
        return futures

    return queue_up


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [({}, [1, 5]), ({"max_batch": 1}, [1] * 6), ({"max_batch_candidates": 2 * len(TABLE)}, [1, 2, 2, 1])],
)
def test_calls_that_wait_together_share_a_batch(serve, connect, planner, queue_up, settings, sizes):
    server = serve(**settings)
    waiting = queue_up(server, [(connect(server), np.roll(TABLE, shift, 0)) for shift in range(5)])
    planner.open.set()
    for shift, scores in enumerate(waiting):
        np.testing.assert_array_equal(scores.result().rri, np.roll(waiting[0].result().rri, shift))
    assert [len(batch) for batch in planner.batches] == sizes
    assert waiting[0].result().batch_size == sizes[1] and waiting[0].result().queue_s > 0


def test_a_greedy_client_is_the_one_turned_away_and_others_go_ahead_of_it(
    serve, connect, planner, pool, queue_up
):
    server = serve(max_queue=4, max_batch=1)
    greedy = connect(server)
    flood = queue_up(server, [(greedy,)] * 4)
    with pytest.raises(Overloaded, match="queue is full"):
        ask(greedy)
    modest = pool.submit(ask, connect(server), TABLE[:3])
    assert isinstance(flood[-1].exception(10), Overloaded)
    assert is_healthy(server.address)
    planner.open.set()
    assert modest.result().valid.all() and all(call.result().valid.all() for call in flood[:-1])
    assert [len(query.world_from_candidates) for (query,) in planner.batches] == [48, 48, 3, 48, 48]


def test_a_call_past_its_deadline_is_never_computed(serve, connect, planner, queue_up):
    server = serve()
    queue_up(server, [])
    with pytest.raises(DeadlineExceeded):
        ask(connect(server), TABLE[:3], timeout_s=0.3)
    wait_until(lambda: metric(server, "grpc_server_handled_total", grpc_code="DeadlineExceeded") == 1)
    planner.open.set()
    ask(connect(server))
    assert [len(query.world_from_candidates) for batch in planner.batches for query in batch] == [48, 48]


@pytest.mark.parametrize(
    ("failure", "raised"), [(MemoryError(), Overloaded), (KeyError("private"), NextviewError)]
)
def test_a_call_that_breaks_its_batch_fails_alone(serve, connect, planner, queue_up, failure, raised):
    def answer_one(query, answer_one=planner.answer_one):
        if len(query.world_from_candidates) == 3:
            raise failure
        return answer_one(query)

    server, planner.answer_one = serve(), answer_one
    good, bad = queue_up(server, [(connect(server),), (connect(server), TABLE[:3])])
    planner.open.set()
    assert good.result().valid.all() and is_healthy(server.address)
    assert type(bad.exception()) is raised and "private" not in str(bad.exception())


def test_a_device_that_has_failed_for_good_turns_health_red(serve, connect, planner):
    def fail(*arguments):
        raise RuntimeError("CUDA error: unspecified launch failure")

    server = serve()
    planner.answer = planner.warm_up = fail
    with pytest.raises(Unavailable, match="needs a restart"):
        ask(connect(server), timeout_s=1)
    assert not is_healthy(server.address)


def test_requests_over_a_limit_are_refused_by_name(serve, connect):
    client = connect(serve(max_candidates=47, max_observations=2, max_message_mb=1))
    with pytest.raises(InvalidRequest, match="poses: 48 rows are over the limit of 47"):
        ask(client)
    with pytest.raises(InvalidRequest, match="observations: 3 are over the limit of 2"):
        client.score_candidates(TARGET, TABLE[:5], observations=frames([view(0)] * 3))
    with pytest.raises(InvalidRequest, match="limit on message size"):
        ask(client, np.tile(TABLE, (200, 1, 1)))
    assert client.server_info().limits["max_candidates"] == 47


def test_one_connection_cannot_take_every_scene(serve, connect):
    server = serve(max_scenes=4)
    greedy, other = connect(server), connect(server)
    held = [greedy.open_scene(), greedy.open_keyframes()]
    with pytest.raises(Overloaded, match="only half"):
        greedy.open_scene()
    held += [other.open_scene(), other.open_scene()]
    with pytest.raises(Overloaded, match="limit of 4"):
        connect(server).open_scene()
    held[0].close()
    assert greedy.open_scene().id


def test_full_memory_refuses_new_frames_and_keeps_the_old(serve, connect):
    with connect(serve(memory_mb=1)).open_scene() as scene:
        with pytest.raises(Overloaded, match="bytes for scenes"):
            scan(scene, [view(0)] * 7)
        assert len(scene.observation_poses()) == 6
