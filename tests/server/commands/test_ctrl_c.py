import os
import signal
import subprocess
import sys

import pytest

# Each says when it has reached the place at which it is to be interrupted.
PLACES = {
    "while the commands load": "wait()",
    "in a library that turns it into another error": """
    try:
        wait()
    except KeyboardInterrupt:
        raise ImportError("initialisation failed")""",
    "in a callback from C, which swallows it": "ctypes.CFUNCTYPE(None)(wait)(); time.sleep(3600)",
    "while its own server starts": """
    from nextview_server.embedded import local_server
    from tests.server.doubles import EchoPlanner
    EchoPlanner.warm_up = lambda self: wait()
    local_server(EchoPlanner()).__enter__()""",
}
COMMAND = """
import ctypes, time
from nextview_server import cli

def wait():
    print("ready", flush=True)
    for _ in range(36000):
        time.sleep(0.1)

def build_app():
    {}

cli.build_app = build_app
cli.main()
"""


@pytest.mark.parametrize("place", PLACES)
def test_ctrl_c_ends_a_command_without_a_word(place, pytestconfig):
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND.format(PLACES[place])],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=pytestconfig.rootpath,
        start_new_session=True,
        # A shell starts background jobs, as a test run may be, with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            assert child.stdout.readline() == b"ready\n"
            os.killpg(child.pid, signal.SIGINT)
            assert child.communicate(timeout=60) == (b"", b"") and child.returncode == 130
        finally:
            child.kill()
