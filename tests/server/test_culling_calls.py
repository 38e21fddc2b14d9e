"""CullHistory and keyframe sets through gRPC. The maths has its own tests."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import grpc
import numpy as np
import pytest
from tests.server.doubles import EchoPlanner
from tests.server.probes import is_healthy
from tests.server.tabletop import fresh_scores, view

from nextview_client import Client, DeadlineExceeded, InvalidRequest, Stop
from nextview_client.v1 import culling_pb2 as pb
from nextview_models import culling
from nextview_server.embedded import local_server


def walk(count, width=32):
    steps = np.cumsum(np.random.default_rng(0).normal(size=(count, width)), 0)
    return steps / np.linalg.norm(steps, axis=1, keepdims=True)


X = walk(60)
K = X @ X.T


@pytest.fixture(scope="module")
def client():
    with local_server(EchoPlanner(), max_message_mb=2) as address, Client(address) as client:
        yield client


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tau": 0.1, "objective": "minimax", "protect_first": False, "protect_last": 0, "min_keyframes": 0},
        {"keep": 5, "objective": "total-loss", "protected": [7, 9]},
        {"max_per_call": 3, "window": [20, 21, 22, 23, 24]},
        {"window": []},
    ],
)
def test_every_option_and_result_crosses_the_wire(client, options):
    report = client.cull_history(kernel=K, history=[3], centered=True, **options)
    expected = culling.cull(culling.Matrix(K), culling.CullOptions(**options), history=[3], centered=True)
    for name in ("culled", "kept", "unique_information", "score", "worst_after", "worst_unexplained"):
        np.testing.assert_allclose(getattr(report, name), getattr(expected, name), atol=1e-9)
    assert report.stop.name == expected.stop.name


def test_every_form_of_the_same_views_gives_the_same_cull(client):
    seen = [set(range(3 * row, 3 * row + 40 + row**2 % 17)) for row in range(40)]
    vectors = np.array([np.isin(np.arange(200), list(ids)) for ids in seen])
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    forms = [{"landmarks": seen}, {"descriptors": vectors}, {"kernel": 1 - unit @ unit.T, "metric": "cosine"}]
    first, *others = (list(client.cull_history(**form).culled) for form in forms)
    assert first and others == [first, first]


@pytest.mark.parametrize("name", ["img{}.png".format, lambda row: 1e9 + row / 30, lambda row: 2**62 - row])
def test_ids_are_the_callers_own(client, name):
    by_row = client.cull_history(descriptors=X, protected=[4], history=[8])
    named = client.cull_history(
        descriptors=X, ids=map(name, range(60)), protected=[name(4)], history=[name(8)]
    )
    assert named.culled.tolist() == [name(int(row)) for row in by_row.culled]


def test_a_matrix_larger_than_a_message_is_uploaded_in_pieces(client):
    x = walk(900, 64)
    kernel = np.asfortranarray(x @ x.T + 0.1 * np.eye(900), np.float32)
    report, expected = (
        client.cull_history(kernel),
        culling.cull(culling.Matrix(kernel), culling.CullOptions()),
    )
    assert list(report.culled) == list(expected.culled) and report.repairs == expected.repairs != ()


@pytest.mark.parametrize(
    "views",
    [{"kernel": []}, {"kernel": [[1]]}, {"descriptors": []}, {"landmarks": []}, {"landmarks": {5: []}}],
)
def test_no_view_or_one_is_no_error(client, views):
    report = client.cull_history(**views)
    assert (
        len(report.culled) == 0
        and len(report.kept) == len(*views.values())
        and report.stop is Stop.MIN_KEYFRAMES
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel": K[:5]}, "not square"),
        ({"kernel": K * np.nan}, "NaN"),
        ({"kernel": 1 - K}, "not a similarity"),
        ({"kernel": K, "tau": -1}, "tau"),
        ({"kernel": K, "objective": "best"}, "objective: unknown"),
        ({"kernel": K, "ids": [1] * 60}, "duplicate id 1"),
        ({"kernel": K, "window": [60]}, "window: unknown id 60"),
        ({"kernel": K, "ids": range(1, 61), "history": [0]}, "history: unknown id 0"),
        ({"kernel": K, "descriptors": X}, "exactly one"),
        ({"landmarks": [[1.5]]}, r"landmarks\[0\]: expected integers"),
        ({"descriptors": np.ones((culling.MAX_VIEWS + 1, 30), np.float32)}, "limit of 10,000"),
    ],
)
def test_a_bad_cull_is_refused_with_its_cause(client, arguments, message):
    with pytest.raises(InvalidRequest, match=message):
        client.cull_history(**arguments)


@pytest.mark.parametrize(
    ("count", "data", "message"),
    [(2, b"x" * 15, "ended after"), (2, b"x" * 17, "no more"), (10**9, b"", "limit")],
)
def test_an_upload_must_be_the_size_that_it_declares(serve, stub_for, count, data, message):
    header = pb.CullUpload(request={"views": {"kind": "KIND_KERNEL", "count": count}})
    with pytest.raises(grpc.RpcError, match=message):
        stub_for(serve()).UploadAndCull(iter([header, pb.CullUpload(data=data)]))


def test_a_live_set_takes_one_keyframe_at_a_time_and_keeps_its_bound(client):
    with client.open_keyframes() as keyframes:
        assert keyframes.unexplained(X[0]) == 1
        for id, descriptor in enumerate(X):
            keyframes.add(id, descriptor)
            report = keyframes.cull(tau=0.2, min_keyframes=2)
        assert len(report.kept) < 20 and keyframes.unexplained(X).max() <= 0.2 + 1e-5
        with pytest.raises(InvalidRequest, match="duplicate id 3"):
            keyframes.add(3, X[3])
        with pytest.raises(InvalidRequest, match="given as descriptors"):
            keyframes.unexplained(landmarks={1, 2})


def test_a_cull_of_landmarks_says_when_the_graph_stopped_it(client):
    chain = [range(10 * row, 10 * row + 30) for row in range(6)]
    report = client.cull_history(landmarks=chain, keep=2, objective="landmarks")
    assert report.stop is Stop.MIN_SHARED and len(report.kept) == 6
    report = client.cull_history(landmarks=chain, keep=4, objective="landmarks", min_shared=10)
    assert report.stop is Stop.KEEP and report.score.tolist() == [0, 0]


@pytest.mark.parametrize("centered", [False, True])
def test_a_full_set_makes_room_in_the_client_too_and_is_replayed_as_it_was(
    serve, connect, stub_for, monkeypatch, centered
):
    for module in (culling.limits, culling.forgetting):
        monkeypatch.setattr(module, "MAX_VIEWS", 40)
    monkeypatch.setattr("nextview_client.keyframes._REPLAY_BATCH", 16)  # must stay below the limit
    server, seen = serve(), [np.arange(3 * row, 3 * row + 40 + row**2 % 17) for row in range(300)]
    client = connect(server)
    with client.open_keyframes(centered=centered) as steady, client.open_keyframes(centered=centered) as lost:
        for start in range(0, 300, 10):
            for keyframes in (steady, lost):
                keyframes.add(range(start, start + 10), landmarks=seen[start : start + 10])
                keyframes.update(2, landmarks=seen[2])
                keyframes.remove([0] * (start == 280))
            stub_for(server).CloseKeyframes(pb.CloseKeyframesRequest(keyframes_id=lost.id))
            expected, got = steady.cull(), lost.cull()
            assert got.kept.tolist() == expected.kept.tolist()
            assert astuple(got.forgotten) == pytest.approx(astuple(expected.forgotten))
            assert len(lost._inner._features) <= 40
            assert (got.forgotten.worst_unexplained <= 0.3) == (start < 280)
    assert got.forgotten.culled > 100 and got.forgotten.archived > 20 and 0 not in got.kept


def test_a_long_cull_delays_nothing_else_and_stops_at_its_deadline(serve, connect, monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    def endless_if_large(views, options, cancelled, **others):
        while len(views) > 1000 and not cancelled():
            started.set()
            stopped.wait(0.005)
        if len(views) > 1000:
            stopped.set()
        return culling.cull(views, options, cancelled=cancelled, **others)

    monkeypatch.setattr("nextview_server.services.culling.cull", endless_if_large)
    server = serve()
    with ThreadPoolExecutor() as pool:
        long = pool.submit(connect(server).cull_history, descriptors=walk(2000), timeout_s=2)
        assert started.wait(10)
        assert is_healthy(server.address) and len(fresh_scores(connect(server), [view(0)]))
        assert len(connect(server).cull_history(K).culled) and not stopped.is_set()
        assert isinstance(long.exception(), DeadlineExceeded) and stopped.wait(10)
