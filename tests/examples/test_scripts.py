"""The planner loop, the grpcurl call and the README's snippets."""

import base64
import json
import re
import sys

import numpy as np
import pytest
from tests.programs import REPOSITORY, output, program, replaced


def test_the_planner_loop_moves_until_the_scan_is_complete(address):
    printed = output(sys.executable, REPOSITORY / "examples/planner_loop.py", address)
    covered = [int(value) for value in re.findall(r"(\d+)% covered", printed)]
    assert covered[0] < 60 and covered[-1] >= 95 and printed.split()[-1] == "COMPLETE"


def test_grpcurl_gets_scores_that_favour_a_new_side(address):
    program("grpcurl")
    reply = json.loads(output(REPOSITORY / "examples/grpcurl/score.sh", address))
    rri = np.frombuffer(base64.b64decode(reply["rri"]), "<f4")
    assert len(rri) == 3 and reply["best"] == rri.argmax() != 0


def test_the_readmes_snippets_run_in_order(address, tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", (REPOSITORY / "README.md").read_text(), re.M | re.S)
    if not blocks:
        pytest.fail("the README shows no Python")
    output(sys.executable, "-c", replaced("\n".join(blocks), {"127.0.0.1:50051": address}), cwd=tmp_path)
