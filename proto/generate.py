# /// script
# requires-python = ">=3.10,<3.12"
# dependencies = ["grpcio-tools==1.49.1", "setuptools<80"]
# ///
"""Writes the Python stubs, or with --check fails if they are stale: `uv run proto/generate.py [--check]`.

The old compiler is deliberate. Its stubs import on protobuf 4.21 and on the newest, while a current
compiler's refuse any protobuf older than itself, which rules out ROS 2 Humble.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROTO = Path(__file__).resolve().parent
STUBS = PROTO.parent / "client/nextview_client/v1"


def compile_stubs() -> dict[str, str]:
    """The text of each stub, by file name."""
    sources = sorted(path.relative_to(PROTO).as_posix() for path in PROTO.glob("nextview/v1/*.proto"))
    with tempfile.TemporaryDirectory() as folder:
        protoc = [sys.executable, "-W", "ignore", "-m", "grpc_tools.protoc", f"-I{PROTO}"]
        subprocess.run([*protoc, f"--python_out={folder}", f"--pyi_out={folder}", *sources], check=True)
        subprocess.run([*protoc, f"--grpc_python_out={folder}", "nextview/v1/nextview.proto"], check=True)
        # protoc takes the Python package from the proto's path, and has no option to name another.
        return {
            path.name: re.sub(
                r"\bnextview\.v1(?= import |\.\w+_pb2')", "nextview_client.v1", path.read_text()
            )
            for path in Path(folder).glob("nextview/v1/*")
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a stub is stale")
    check = parser.parse_args().check
    fresh = compile_stubs()
    committed = {path.name: path.read_text() for path in STUBS.glob("*_pb2*")}
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    if check and stale:
        sys.exit(f"stale stubs: {', '.join(stale)}. Run `uv run proto/generate.py`.")
    for name in stale:
        if name in fresh:
            (STUBS / name).write_text(fresh[name])
        else:
            (STUBS / name).unlink()


if __name__ == "__main__":
    main()
