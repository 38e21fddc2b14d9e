"""The time that a server adds to a call, with the same trivial model behind nextview and its peers.

PEERS_PYTHON is an interpreter that has benchmarks/overhead/requirements.txt installed.
"""

import argparse
import base64
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import grpc
import numpy as np
from benchmarks.overhead.servers import model

from nextview_client import Unavailable
from nextview_client.v1.planning_pb2 import Scores
from nextview_server.bench import ball
from nextview_server.bench.load import drive
from nextview_server.bench.robots import Endpoint, Work, enlist

ROUNDS, ROUND_S = 8, 0.15
Call = Callable[[], bytes]


def start(stack: ExitStack, python: str, name: str) -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [python, Path(__file__).with_name("servers.py"), name, str(port)]
    child = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True))
    stack.callback(os.killpg, child.pid, signal.SIGKILL)  # with its workers
    return f"127.0.0.1:{port}"


def post(stack: ExitStack, address: str, path: str, body: bytes, kind: str) -> Call:
    connection = stack.enter_context(closing(HTTPConnection(address, timeout=10)))

    def call() -> bytes:
        connection.request("POST", path, body, {"Content-Type": kind})
        reply = connection.getresponse()
        if reply.status != 200:
            raise ConnectionError(f"{path}: {reply.status}")
        return reply.read()

    return call


def connect(stack: ExitStack, name: str, address: str, poses: np.ndarray) -> Call:
    """A call with its request ready-made, once the server has given the model's own answer."""
    data, scores = poses.tobytes(), bytes
    if name == "nextview":
        call = enlist(stack, Endpoint(address), Work(len(poses)))
        scores = lambda reply: Scores.FromString(reply).rri  # noqa: E731
    elif name == "bare_grpc":
        rpc = stack.enter_context(Endpoint(address).channel()).unary_unary("/bare/Score")
        call = lambda: rpc(data, timeout=10)  # noqa: E731
    elif name.startswith("mosec"):
        call = post(stack, address, "/inference", data, "application/octet-stream")
    else:
        body = json.dumps({"poses": base64.b64encode(data).decode()}).encode()
        call = post(stack, address, "/predict", body, "application/json")
        scores = lambda reply: base64.b64decode(json.loads(reply)["scores"])  # noqa: E731
    if scores(call()) != model(poses).tobytes():
        raise SystemExit(f"{name} gave a wrong answer")
    return call


def connect_when_up(stack: ExitStack, name: str, address: str, poses: np.ndarray) -> Call:
    for _ in range(300):
        with suppress(OSError, grpc.RpcError, Unavailable):
            return connect(stack, name, address, poses)
        time.sleep(0.2)
    raise SystemExit(f"{name} did not start")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers_python")
    peers = parser.parse_args().peers_python
    pythons = dict.fromkeys(("bare_grpc", "nextview"), sys.executable)
    pythons |= dict.fromkeys(("litserve", "mosec", "mosec_batching"), peers)
    subprocess.run([peers, "-c", "import litserve, mosec, numpy"], check=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the servers would outlive this process
    with ExitStack() as servers:
        addresses = {name: start(servers, python, name) for name, python in pythons.items()}
        for rows in (16, 256):
            poses, latencies_s = ball.table(rows, seed=1), {name: [] for name in addresses}
            # The servers take turns, so that a busy moment on the machine falls on all of them.
            for _ in range(ROUNDS):
                for name, address in addresses.items():
                    with ExitStack() as stack:
                        call = connect_when_up(stack, name, address, poses)
                        drive([call], ROUND_S / 5)
                        latencies_s[name] += drive([call], ROUND_S).latencies_s
            ours = np.median(latencies_s["nextview"])
            for name, values in latencies_s.items():
                p50, p99 = np.percentile(values, [50, 99])
                figures = f"p50 {1e3 * p50:.3f} ms  p99 {1e3 * p99:.3f} ms  nextview / this {ours / p50:.2f}"
                print(f"{rows:4} rows  {name:14} {figures}", flush=True)


if __name__ == "__main__":
    main()
