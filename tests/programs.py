"""Other people's programs, which tests run for real. `.ci/tools` installs them."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from tests.server.probes import wait_until

REPOSITORY = Path(__file__).parents[1]


def program(name):
    if not (path := shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")):
        pytest.skip(f"{name} is not installed; .ci/tools installs it")
    return path


def output(*arguments, timeout=300, **options):
    """Of a command that must succeed."""
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def replaced(text, replacements):
    """Each of the old strings must be there, so that a default address cannot slip through."""
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return text


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def daemon(address, *arguments, **options):
    """Runs a command for the length of the block, which starts when `address` takes connections."""

    def listening():
        assert child.poll() is None, f"{arguments[0]} has exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) == 0

    with subprocess.Popen(arguments, **options) as child:
        try:
            wait_until(listening, 120)
            yield child
        finally:
            child.terminate()
