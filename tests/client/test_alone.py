import os
import subprocess
import sys
from pathlib import Path


def test_the_client_works_in_a_process_that_has_nothing_else_of_nextview(address):
    """NEXTVIEW_CLIENT_PYTHON can name another interpreter, with only client/ installed."""
    python = os.environ.get("NEXTVIEW_CLIENT_PYTHON", sys.executable)
    subprocess.run([python, "-I", Path(__file__).with_name("smoke.py"), address], check=True, timeout=120)
