"""Compose and Kubernetes, as far as they can be checked with no engine and no cluster."""

import dataclasses
import json
import os
import re
import subprocess
from pathlib import Path

import kubernetes_validate
import yaml
from tests.programs import REPOSITORY, output, program

from nextview_server.settings import Settings

DEPLOY = REPOSITORY / "deploy"


def compose(*files):
    flags = [f"--file={DEPLOY / file}" for file in files]
    environment = os.environ | {"NEXTVIEW_TOKEN": "secret"}
    return json.loads(output(program("docker-compose"), *flags, "config", "--format=json", env=environment))


def test_compose_reserves_a_gpu_publishes_on_loopback_and_mounts_files_that_exist():
    services = compose("compose.yaml")["services"]
    (device,) = services["nextview"]["deploy"]["resources"]["reservations"]["devices"]
    assert device["capabilities"] == ["gpu"]
    assert [port["host_ip"] for service in services.values() for port in service["ports"]] == [
        "127.0.0.1"
    ] * 3
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert [Path(mount["source"]).is_dir() for mount in mounts if mount["type"] == "bind"] == [True] * 3


def test_the_cpu_override_needs_no_gpu():
    server = compose("compose.yaml", "compose.cpu.yaml")["services"]["nextview"]
    assert "deploy" not in server and server["environment"]["NEXTVIEW_DEVICE"] == "cpu"
    assert server["build"]["args"] == {"VARIANT": "cpu"} and Path(server["build"]["context"]) == REPOSITORY


def test_compose_refuses_to_start_without_a_token():
    command = [program("docker-compose"), f"--file={DEPLOY / 'compose.yaml'}", "config"]
    done = subprocess.run(command, env=os.environ | {"NEXTVIEW_TOKEN": ""}, capture_output=True, text=True)
    assert done.returncode and "NEXTVIEW_TOKEN" in done.stderr


def test_the_kubernetes_manifest_fits_the_schema_and_leaves_time_to_drain():
    deployment, service = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    for resource in (deployment, service):
        kubernetes_validate.validate(resource, kubernetes_validate.utils.latest_version(), strict=True)
    pod = deployment["spec"]["template"]
    assert service["spec"]["selector"] == pod["metadata"]["labels"]
    assert pod["spec"]["terminationGracePeriodSeconds"] > Settings().drain_s


def test_every_variable_that_a_deployment_sets_is_a_setting():
    files = [REPOSITORY / "Dockerfile", *DEPLOY.glob("*.yaml"), DEPLOY / "image/healthcheck.py"]
    used = {name.lower() for file in files for name in re.findall(r"NEXTVIEW_(\w+)", file.read_text())}
    assert used and used <= {setting.name for setting in dataclasses.fields(Settings)}
