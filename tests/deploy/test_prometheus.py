"""The alert rules and the dashboard, against a real Prometheus that scrapes a server at work."""

import json
import math
import re
import runpy
import shutil
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import yaml
from tests.programs import REPOSITORY, daemon, free_address, output, program, replaced
from tests.server.tabletop import TABLE, TARGET, scan, view

from nextview_client import Client, InvalidRequest
from nextview_server.embedded import running_server

PROMETHEUS, GRAFANA = REPOSITORY / "deploy/prometheus", REPOSITORY / "deploy/grafana"
DASHBOARD = (GRAFANA / "dashboards/nextview.json").read_text()
PANELS = json.loads(DASHBOARD)["panels"]


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    prometheus, address, folder = program("prometheus"), free_address(), tmp_path_factory.mktemp("prometheus")

    def query(expression):
        expression = expression.replace("$__rate_interval", "1m").replace("$instance", ".+")
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        with build_opener(ProxyHandler({})).open(url, timeout=10) as reply:
            return json.load(reply)["data"]["result"]

    def work():
        scene.score_candidates(TARGET, TABLE)
        scene.evaluate_qh(TARGET, TABLE, horizon=2)
        scene.plan_route(TARGET, TABLE, max_views=1)
        client.cull_history(np.eye(12))
        with pytest.raises(InvalidRequest):
            scene.evaluate_qh(TARGET, TABLE, horizon=1000)

    with running_server(metrics="127.0.0.1:0") as server, Client(server.address) as client:
        changes = {"nextview:9464": server.metrics_address, "scrape_interval: 5s": "scrape_interval: 300ms"}
        (folder / "prometheus.yml").write_text(replaced((PROMETHEUS / "prometheus.yml").read_text(), changes))
        shutil.copy(PROMETHEUS / "alerts.yml", folder)
        flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
        ]
        with daemon(address, prometheus, *flags, cwd=folder), client.open_scene() as scene:
            scan(scene, [view(0)])
            for _ in range(600):
                work()
                time.sleep(0.1)
                with suppress(OSError):  # 503 until it is ready
                    if query("changes(nextview_candidates_total[1m]) >= 3"):
                        break
            yield query


def test_promtool_accepts_the_configuration_and_alerts_fire_only_on_their_faults():
    assert "6 rules found" in output(program("promtool"), "check", "config", PROMETHEUS / "prometheus.yml")
    assert "SUCCESS" in output(
        program("promtool"), "test", "rules", Path(__file__).with_name("alerts_test.yml")
    )


def test_every_series_in_an_alert_is_one_that_the_server_has(query):
    selectors = set(re.findall(r'\w+\{job="nextview".*?\}', (PROMETHEUS / "alerts.yml").read_text()))
    assert len(selectors) == 7
    assert [selector for selector in selectors if not query(selector)] == []


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_dashboard_query_returns_data_with_the_labels_of_its_legend(query, panel):
    assert panel["targets"]
    for target in panel["targets"]:
        results = query(target["expr"])
        values = [float(result["value"][1]) for result in results]
        assert values and all(map(math.isfinite, values)), target["expr"]
        assert max(values) > 0 or re.search("device_bytes|keyframe_sets", target["expr"])
        assert set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])) <= results[0]["metric"].keys()


def test_the_dashboard_is_what_its_script_builds_and_uses_the_provisioned_source():
    assert runpy.run_path(GRAFANA / "build_dashboard.py")["build"]() == DASHBOARD
    (source,) = yaml.safe_load((GRAFANA / "provisioning/datasources/prometheus.yml").read_text())[
        "datasources"
    ]
    assert {panel["datasource"]["uid"] for panel in PANELS} == {source["uid"]}
