"""Tokens, TLS, the guard on listening beyond loopback, and the privacy of scenes."""

import shutil
import subprocess

import grpc
import prometheus_client
import pytest
from tests.server.probes import is_healthy
from tests.server.tabletop import TABLE, TARGET, scan, view

from nextview_client import Client, DeadlineExceeded, NotFound, Tls, Unauthenticated, Unavailable
from nextview_client.transport import ROUTING_HEADER
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.errors import InvalidInput
from nextview_server.embedded import running_server
from nextview_server.serving import edge
from nextview_server.settings import Settings

TOKEN = "correct-horse-battery"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """Self-signed NAME.crt and NAME.key for a server, a robot and a stranger."""
    if not shutil.which("openssl"):
        pytest.skip("making certificates needs openssl")
    folder = tmp_path_factory.mktemp("pem")
    for name in ("server", "robot", "stranger"):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout {name}.key"
        command = (
            f"openssl req -x509 {key} -out {name}.crt -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def test_calls_need_the_token_and_health_checks_do_not(serve, connect, tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n")
    server = serve(token_file=tmp_path / "token")
    for token in (None, TOKEN[:-1]):
        with pytest.raises(Unauthenticated):
            connect(server, token=token).server_info()
    assert connect(server, token=TOKEN).server_info().checkpoint == "echo" and is_healthy(server.address)


def test_an_empty_token_file_does_not_open_the_server(serve, tmp_path):
    (tmp_path / "token").write_text("\n")
    with pytest.raises(InvalidInput, match="not empty"):
        serve(token_file=tmp_path / "token")


@pytest.mark.parametrize("mutual", [False, True])
def test_tls_admits_only_those_it_should(serve, connect, pem, mutual):
    authority = pem / "robot.crt" if mutual else None
    server = serve(tls_certificate=pem / "server.crt", tls_key=pem / "server.key", tls_client_ca=authority)
    robot, stranger = (
        Tls(pem / "server.crt", pem / f"{name}.crt", pem / f"{name}.key") for name in ("robot", "stranger")
    )
    assert connect(server, tls=robot if mutual else Tls(pem / "server.crt")).server_info().scenes == 0
    for refused in (stranger, Tls(pem / "server.crt")) if mutual else (None, Tls(pem / "stranger.crt")):
        with pytest.raises((Unavailable, DeadlineExceeded)):
            connect(server, tls=refused).server_info(timeout_s=0.25)


def test_a_key_that_is_not_the_certificates_is_named(serve, pem):
    with pytest.raises(InvalidInput, match="not the certificate's"):
        serve(tls_certificate=pem / "server.crt", tls_key=pem / "robot.key")


@pytest.mark.parametrize("listen", ["0.0.0.0:1", "[::]:1", "workstation:1"])
def test_listening_beyond_loopback_needs_a_guard_or_the_flag(listen):
    tls = {"tls_certificate": "a", "tls_key": "b"}
    for unguarded in ({}, {"token": ""}, tls):
        with pytest.raises(InvalidInput, match="--allow-unauthenticated"):
            Settings(listen=listen, **unguarded)
    for guarded in ({"token": TOKEN}, tls | {"tls_client_ca": "c"}, {"allow_unauthenticated": True}):
        assert not Settings(listen=listen, **guarded).on_loopback


def test_a_scene_cannot_be_given_a_short_id_or_found_by_a_near_one(serve, connect, stub_for):
    server = serve()
    with pytest.raises(grpc.RpcError, match="make it random"):
        stub_for(server).OpenScene(pb.OpenSceneRequest(scene_id="robot1"))
    with connect(server).open_scene() as scene, pytest.raises(NotFound):
        connect(server).attach_scene(scene.id[:-1])


def test_no_token_or_scene_id_reaches_a_log_or_a_metric(capfd, planner):
    def fail(query):
        raise RuntimeError("a fault")

    planner.answer_one = fail
    with (
        running_server(planner, token=TOKEN, log_level="debug") as server,
        Client(server.address, token=TOKEN) as client,
    ):
        scene = client.open_scene()
        scan(scene, [view(0)])
        with pytest.raises(Exception, match="its log has the cause"):
            scene.score_candidates(TARGET, TABLE)
        with pytest.raises(NotFound):
            client.attach_scene(scene.id + "x")
        with Client(server.address, token=TOKEN + "x") as stranger, pytest.raises(Unauthenticated):
            stranger.server_info()
        shown = (
            "".join(capfd.readouterr()) + prometheus_client.generate_latest(server.metrics.registry).decode()
        )
    assert "a fault" in shown and "UNAUTHENTICATED" in shown
    assert TOKEN not in shown + repr(server.settings) and scene.id not in shown


def test_every_call_on_a_scene_carries_its_routing_header(serve, connect, monkeypatch):
    routes = []
    monkeypatch.setattr(
        edge,
        "_authenticate",
        lambda context, _: routes.append(dict(context.invocation_metadata()).get(ROUTING_HEADER)),
    )
    with connect(serve(token=TOKEN)).open_scene() as scene:
        scan(scene, [view(0)])
        scene.score_candidates(TARGET, TABLE)
    assert routes == [scene.id] * 4
