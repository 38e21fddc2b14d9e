"""A server in a process of its own, so that its time and memory are not mixed with the caller's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nextview_client import Unavailable

SERVE = (sys.executable, "-m", "nextview_server", "serve")
_START_S = 300.0  # a new installation compiles its kernels first


@dataclass(frozen=True)
class ServerProcess:
    address: str
    metrics_address: str | None
    child: subprocess.Popen
    log: Path  # one JSON object a line


@contextmanager
def server_process(*flags: str, command: Sequence[str] = SERVE) -> Iterator[ServerProcess]:
    """Serves on a free loopback port. Only `flags` configure it: NEXTVIEW_* variables are left out."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NEXTVIEW_")}
    arguments = [*command, "--listen=127.0.0.1:0", "--log-json", *flags]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with log.open("w") as sink, subprocess.Popen(arguments, stderr=sink, env=environment) as child:
            try:
                serving = _await_serving(child, log)
                yield ServerProcess(serving["address"], serving["metrics"], child, log)
            finally:
                child.kill()


def _await_serving(child: subprocess.Popen, log: Path) -> dict:
    give_up = time.monotonic() + _START_S
    while child.poll() is None and time.monotonic() < give_up:
        for line in log.read_text().splitlines(keepends=True):
            if '"event": "serving"' in line and line.endswith("\n"):
                return json.loads(line)
        time.sleep(0.01)
    raise Unavailable(f"the server did not start: {log.read_text().strip().removeprefix('error: ')}")
