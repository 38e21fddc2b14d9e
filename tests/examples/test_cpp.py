import os
import re
import subprocess

import pytest
from tests.programs import REPOSITORY, output, program

from nextview_server.embedded import local_server


@pytest.fixture(scope="module")
def next_view(pytestconfig):
    """Built in pytest's cache, so that only the first run waits for the compiler."""
    program("grpc_cpp_plugin")
    build = pytestconfig.cache.mkdir("cpp-example")
    output(program("cmake"), "-S", REPOSITORY / "examples/cpp", "-B", build)
    output("cmake", "--build", build, "--parallel", "2", timeout=1200)
    return build / "next_view"


def test_the_cpp_client_is_sent_to_the_far_side_of_the_ball(next_view, address):
    printed = output(next_view, address)
    rri = [float(value) for value in re.findall(r"RRI (\S+)", printed)]
    assert len(rri) == 12 and rri[6] > rri[0] + 0.3
    assert 90 <= int(re.search(r"Best: (\d+)", printed)[1]) <= 270


def test_the_cpp_client_sends_its_token_and_reports_a_refusal(next_view):
    with local_server(token="secret") as address:
        assert "Best" in output(next_view, address, env=os.environ | {"NEXTVIEW_TOKEN": "secret"})
        refused = subprocess.run([next_view, address], capture_output=True, text=True)
    assert refused.returncode == 1 and "bearer token" in refused.stderr
