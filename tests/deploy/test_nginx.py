"""Two replicas behind a real nginx."""

from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from tests.programs import REPOSITORY, daemon, free_address, program, replaced
from tests.server.doubles import EchoPlanner
from tests.server.probes import metric
from tests.server.tabletop import TABLE, TARGET, fresh_scores, scan, view

from nextview_client import Client, InvalidRequest, Unauthenticated
from nextview_server.embedded import running_server

TOKEN = "secret"
MAIN = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    access_log off;
    include nextview.conf;
}
"""


@pytest.fixture
def fleet(tmp_path):
    nginx, address = program("nginx"), free_address()
    with ExitStack() as stack, ExitStack() as second:
        replicas = [s.enter_context(running_server(EchoPlanner(), token=TOKEN)) for s in (stack, second)]
        ports = {f"127.0.0.1:{50061 + row}": replica.address for row, replica in enumerate(replicas)}
        text = replaced((REPOSITORY / "deploy/nginx.conf").read_text(), ports | {"127.0.0.1:50051": address})
        (tmp_path / "nextview.conf").write_text(text)
        (tmp_path / "nginx.conf").write_text(MAIN)
        stack.enter_context(daemon(address, nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"))
        client = stack.enter_context(Client(address, token=TOKEN))
        yield SimpleNamespace(address=address, client=client, replicas=replicas, stop_second=second.close)


def counts(fleet, sample, **labels):
    return [metric(replica, sample, **labels) for replica in fleet.replicas]


def test_scenes_spread_and_each_stays_on_its_replica_until_that_is_lost(fleet):
    scenes = [fleet.client.open_scene() for _ in range(24)]
    with Client(fleet.address, token=TOKEN) as other:
        for number, scene in enumerate(scenes):
            scan(scene, [view(number)])
            scores = other.attach_scene(scene.id).score_candidates(TARGET, TABLE)
            np.testing.assert_array_equal(scores.rri, fresh_scores(other, [view(number)]))
    held = counts(fleet, "nextview_scenes")
    assert sum(held) == 24 and min(held) > 0
    assert counts(fleet, "grpc_server_handled_total", grpc_code="NotFound") == [0, 0]

    fleet.stop_second()
    for number, scene in enumerate(scenes):
        scores = scene.score_candidates(TARGET, TABLE)
        np.testing.assert_array_equal(scores.rri, fresh_scores(fleet.client, [view(number)]))
    assert counts(fleet, "nextview_scenes")[0] == 24


def test_keyframe_sets_stay_on_their_replica_and_stateless_calls_are_dealt_out(fleet):
    with fleet.client.open_keyframes() as keyframes:
        for id, descriptor in enumerate(np.eye(6)):
            keyframes.add(id, descriptor)
    assert sorted(counts(fleet, "grpc_server_handled_total", grpc_method="EditKeyframes")) == [0, 6]
    for _ in range(6):
        fleet.client.cull_history(np.eye(3))
    assert counts(fleet, "grpc_server_handled_total", grpc_method="CullHistory") == [3, 3]


def test_large_messages_uploads_and_errors_pass_through(fleet):
    scene = fleet.client.open_scene()
    scan(scene, [view(0)])
    assert len(scene.score_candidates(TARGET, np.tile(TABLE, (1000, 1, 1))).rri) == 48_000
    assert len(fleet.client.cull_history(np.eye(600)).kept) == 600
    with pytest.raises(InvalidRequest, match="horizon"):
        scene.evaluate_qh(TARGET, TABLE, horizon=0)
    with Client(fleet.address) as stranger, pytest.raises(Unauthenticated):
        stranger.server_info()
