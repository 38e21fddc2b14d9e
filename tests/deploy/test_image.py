"""The image's pins and health check, and its build replayed without an engine."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

import pytest
import tomllib
from dockerfile_parse import DockerfileParser
from dockerfile_parse.util import extract_key_values
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from tests.programs import REPOSITORY, daemon, free_address, output
from tests.server.doubles import EchoPlanner
from tests.server.tabletop import TABLE, TARGET, scan, view

from nextview_client import Client, NextviewError
from nextview_server.embedded import local_server

IMAGE = REPOSITORY / "deploy/image"


def test_every_dependency_is_pinned_to_a_version_that_the_project_accepts():
    pins = dict(line.split("==") for line in (IMAGE / "requirements.txt").read_text().splitlines())
    for text in tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]:
        requirement = Requirement(text)
        pin = pins.get(canonicalize_name(requirement.name))
        assert pin and pin in requirement.specifier, f"{text}: run deploy/image/lock.sh"
    assert any(name.startswith("nvidia-") for name in pins)


def test_the_health_check_fails_once_the_worker_has_died_and_when_nothing_listens():
    def passes(address):
        environment = os.environ | {"NEXTVIEW_LISTEN": address}
        return not subprocess.run([sys.executable, IMAGE / "healthcheck.py"], env=environment).returncode

    planner = EchoPlanner()
    with local_server(planner, token="secret") as address, Client(address, token="secret") as client:
        assert passes(address)
        scene = client.open_scene()
        scan(scene, [view(0)])
        planner.answer = planner.warm_up = lambda *arguments: 1 / 0
        with pytest.raises(NextviewError):
            scene.score_candidates(TARGET, TABLE, timeout_s=0.3)
        assert not passes(address)
    assert not passes(address)


class Replay:
    """Carries out the Dockerfile on this machine's Debian, with its folders moved to `root`."""

    def __init__(self, root, **build_arguments):
        self.root, self.given, self.steps = root, build_arguments, {}
        pip = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
        self.options = {"env": pip | {"PATH": "/usr/bin:/bin", "HOME": str(root)}, "cwd": root}
        for step in DockerfileParser(str(REPOSITORY)).structure:
            text = step["value"]
            for folder in ("/opt/nextview", "/usr/src/nextview", "/var/lib/nextview"):
                text = text.replace(folder, f"{root}{folder}")
            self.steps[step["instruction"]] = text
            self.carry_out(step["instruction"], text)

    def carry_out(self, instruction, text):
        environment, words = self.options["env"], text.split()
        match instruction:
            case "ARG" | "ENV":
                for name, value in extract_key_values(False, {}, {}, text):
                    environment[name] = self.given.get(name, Template(value).substitute(environment))
            case "COPY":
                Path(words[-1]).mkdir(parents=True, exist_ok=True)
                for source in (REPOSITORY / word for word in words[:-1]):
                    if source.is_dir():
                        ignore = shutil.ignore_patterns("__pycache__")
                        shutil.copytree(source, words[-1], ignore=ignore, dirs_exist_ok=True)
                    else:
                        shutil.copy(source, words[-1])
            case "RUN" if words[0] == "useradd":  # only its folder: this machine gets no new account
                home, id = (words[words.index(flag) + 1] for flag in ("--home-dir", "--uid"))
                os.makedirs(home)
                os.chown(home, int(id), int(id))
            case "RUN":
                output("sh", "-c", text, timeout=1200, **self.options)
            case "USER":
                user, group = map(int, text.split(":"))
                self.options |= {"user": user, "group": group, "extra_groups": []}
            case "WORKDIR":
                self.options["cwd"] = environment["HOME"] = text
            case _:
                assert instruction in ("FROM", "COMMENT", "EXPOSE", "HEALTHCHECK", "ENTRYPOINT", "CMD")


@pytest.mark.skipif(
    "REPLAY_IMAGE" not in os.environ, reason="installs everything again; as root, set REPLAY_IMAGE=1"
)
def test_the_cpu_image_serves_as_its_own_user_without_compiling():
    """pip must be able to find torch's CPU build: set REPLAY_TORCH_INDEX if it cannot."""
    with tempfile.TemporaryDirectory() as root:
        os.chmod(root, 0o755)
        image = Replay(root, VARIANT="cpu", TORCH_CPU_INDEX=os.environ.get("REPLAY_TORCH_INDEX", ""))
        address, environment = free_address(), image.options["env"]
        environment |= {"NEXTVIEW_LISTEN": address, "NEXTVIEW_METRICS": free_address(), "NEXTVIEW_TOKEN": "t"}

        def kernels():
            return {
                path: path.stat().st_mtime for path in Path(environment["NUMBA_CACHE_DIR"]).rglob("*.nb?")
            }

        built, command = kernels(), json.loads(image.steps["ENTRYPOINT"]) + json.loads(image.steps["CMD"])
        with daemon(address, *command, **image.options) as server, Client(address, token="t") as client:
            scene = client.open_scene()
            scan(scene, [view(0), view(2)])
            assert scene.evaluate_qh(TARGET, TABLE, horizon=2, clearance_m=0.01).best is not None
            assert len(scene.cull_history(keep=2).kept) == 2
            output(*json.loads(image.steps["HEALTHCHECK"].partition("CMD")[2]), **image.options)
            assert Path(f"/proc/{server.pid}").stat().st_uid == 10001
        assert server.returncode == 0
        assert built and kernels() == built
