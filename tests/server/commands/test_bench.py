import json
import time

import pytest
from PIL import Image
from tests.server.doubles import EchoPlanner
from tests.server.probes import metric
from typer.testing import CliRunner

from nextview_client import InvalidRequest, Overloaded, Unauthenticated
from nextview_models.errors import InvalidInput
from nextview_server.bench.load import drive
from nextview_server.cli import build_app
from nextview_server.embedded import running_server


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *flags: CliRunner().invoke(build_app(), ["bench", *flags], catch_exceptions=False).stdout


def test_bench_reports_calls_that_the_server_answered_and_leaves_no_scene(bench):
    with running_server(EchoPlanner(), token="secret") as server:
        flags = [f"--address={server.address}", "--robots=1, 3", "--candidates=8", "--seconds=0.1", "--json"]
        runs = json.loads(bench(*flags, "--token=secret", "--observe", "--horizon=2"))["runs"]
        answered = metric(server, "grpc_server_handled_total", grpc_method="EvaluateQH", grpc_code="OK")
        assert metric(server, "nextview_scenes") == 0
        assert metric(server, "nextview_observations_total") == answered + 3 * 4
        with pytest.raises(Unauthenticated):
            bench(*flags)
    assert [run["robots"] for run in runs] == [1, 3]
    assert 0 < sum(run["calls"] for run in runs) < answered
    for run in runs:
        assert 0 < run["p50_ms"] <= run["p99_ms"] and run["resident_mb"] > 10 and run["batch_size"] >= 1
        assert run["candidates_per_s"] == pytest.approx(8 * run["calls_per_s"])
    assert Image.open("nextview-bench.png").width > 1000


@pytest.mark.parametrize("flag", ["--robots=0", "--candidates=many", "--seconds=nan", "--picture=no/a.png"])
def test_a_bad_flag_is_named_before_any_server_starts(bench, flag):
    with pytest.raises(InvalidInput, match=flag.partition("=")[0]):
        bench(flag)


def test_refusals_are_counted_apart_and_any_other_error_stops_every_robot():
    def fail(error):
        raise error

    timings = drive([lambda: time.sleep(0.001), lambda: fail(Overloaded())], 0.2)
    assert timings.refused > 0 and min(timings.latencies_s) >= 0.001
    with pytest.raises(InvalidRequest):
        drive([lambda: time.sleep(0.001), lambda: fail(InvalidRequest())], 3600)
