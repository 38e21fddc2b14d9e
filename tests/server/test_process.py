"""A server in a process of its own: signals, restarts, ports, a memory cap, and its command line."""

import hashlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from tests.server.probes import is_healthy
from tests.server.tabletop import TABLE, TARGET, scan, view

from nextview_client import Client, InvalidRequest, Overloaded
from nextview_models.checkpoint import PACKAGED, load_checkpoint, save_checkpoint
from nextview_models.errors import InvalidInput

# Without torch, a process starts in a fraction of the time.
ECHO_SERVER = """
import sys, time
from nextview_server.serving.process import serve
from nextview_server.settings import Settings
from tests.server.doubles import EchoPlanner

class Slow(EchoPlanner):
    def answer(self, queries):
        if queries[0].horizon == 5:
            print('{"event": "busy"}', file=sys.stderr, flush=True)
            time.sleep(0.7)
        return super().answer(queries)

serve(Settings(listen=sys.argv[1], log_json=True), Slow())
"""


class Process:
    def __init__(self, stack, *arguments, **environment):
        options = {"env": os.environ | environment, "cwd": Path(__file__).parents[2], "text": True}
        self.child = stack.enter_context(
            subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, **options)
        )
        stack.callback(self.child.kill)
        self.address = self.logs("serving")["address"]

    def logs(self, event):
        """Waits for the next log line that starts with `event`."""
        others = []
        for line in self.child.stderr:
            if line.startswith("{") and (entry := json.loads(line))["event"].startswith(event):
                return entry
            others.append(line)
        raise AssertionError("".join(others))


def test_scores_are_the_same_after_kill_and_restart_and_sigterm_drains(stack, connect):
    first = Process(stack, "-c", ECHO_SERVER, "127.0.0.1:0")
    scene = connect(first).open_scene()
    scan(scene, [view(azimuth) for azimuth in range(20)])
    before = scene.score_candidates(TARGET, TABLE)
    first.child.kill()
    first.child.wait()
    with ThreadPoolExecutor() as pool:
        during_outage = pool.submit(scene.score_candidates, TARGET, TABLE)
        second = Process(stack, "-c", ECHO_SERVER, first.address)
        np.testing.assert_array_equal(during_outage.result().rri, before.rri)

        in_progress = pool.submit(scene.evaluate_qh, TARGET, TABLE, horizon=5, timeout_s=5)
        second.logs("busy")
        second.child.terminate()
        np.testing.assert_array_equal(in_progress.result().rri, before.rri)
    assert second.child.wait(20) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory")
def test_under_a_memory_cap_large_calls_are_refused_and_the_server_goes_on(stack, connect):
    server = Process(stack, "-c", ECHO_SERVER, "127.0.0.1:0")
    client = connect(server)
    scene = client.open_scene()
    scan(scene, [view(0)])
    pages = int(Path(f"/proc/{server.child.pid}/statm").read_text().split()[5])
    resource.prlimit(
        server.child.pid, resource.RLIMIT_DATA, (pages * resource.getpagesize() + (400 << 20),) * 2
    )
    for rows, message in ((100_001, "over the limit of 100,000"), (1_200_000, "limit on message size")):
        with pytest.raises(InvalidRequest, match=message):
            scene.score_candidates(TARGET, np.broadcast_to(TABLE[0], (rows, 4, 4)))
    with pytest.raises(InvalidRequest, match="limit of 10,000"):
        client.cull_history(descriptors=np.ones((1_000_000, 4), np.float32))
    with pytest.raises(Overloaded, match="out of memory"):
        client.cull_history(descriptors=np.ones((10_000, 4)))
    assert scene.score_candidates(TARGET, TABLE).valid.all() and is_healthy(server.address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_second_server_on_the_same_port_fails(serve, host):
    port = serve().address.rpartition(":")[2]
    with pytest.raises(InvalidInput, match="the port is in use"):
        serve(listen=f"{host}:{port}")


def test_nextview_serve_reloads_on_sighup_with_no_failed_call_and_refuses_a_corrupt_file(stack, tmp_path):
    path = shutil.copy(PACKAGED, tmp_path / "live.safetensors")
    variables = {"NEXTVIEW_TOKEN": "secret", "NEXTVIEW_CHECKPOINT": str(path), "NEXTVIEW_MAX_BATCH": "3"}
    server = Process(
        stack, "-m", "nextview_server", "serve", "--listen=127.0.0.1:0", "--log-json", **variables
    )
    client = stack.enter_context(Client(server.address, token="secret"))
    scene, old = client.open_scene(), client.server_info()
    scan(scene, [view(0)])
    assert old.checkpoint == "live.safetensors" and old.limits["max_batch"] == 3

    def reload_while_scoring(event):
        with ThreadPoolExecutor() as pool:
            server.child.send_signal(signal.SIGHUP)
            logged = pool.submit(server.logs, event)
            while not logged.done():
                assert scene.score_candidates(TARGET, TABLE).valid.all()
        return scene.score_candidates(TARGET, TABLE).rri

    before, network = scene.score_candidates(TARGET, TABLE).rri, load_checkpoint(path).network
    path.write_bytes(path.read_bytes()[:-100])
    np.testing.assert_array_equal(reload_while_scoring("checkpoint refused"), before)
    assert client.server_info().checkpoint_sha256 == old.checkpoint_sha256

    for weights in network.parameters():
        weights.data *= 0.9
    save_checkpoint(path, network, {})
    assert not np.allclose(reload_while_scoring("checkpoint reloaded"), before)
    assert client.server_info().checkpoint_sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
