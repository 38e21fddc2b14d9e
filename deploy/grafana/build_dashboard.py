"""Writes dashboards/nextview.json: `python deploy/grafana/build_dashboard.py`."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.common import (
    BigValueColorMode,
    BigValueGraphMode,
    BigValueTextMode,
    DataSourceRef,
    LegendDisplayMode,
    LegendPlacement,
)

OUTPUT = Path(__file__).parent / "dashboards/nextview.json"
SOURCE = DataSourceRef(type_val="prometheus", uid="prometheus")


def series(metric: str, *matchers: str) -> str:
    return metric + "{" + ", ".join(('job="nextview"', 'instance=~"$instance"', *matchers)) + "}"


def rate(metric: str, *matchers: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({series(metric, *matchers)}[$__rate_interval]))"


def quantile(percent: int, histogram: str, *matchers: str, by: str = "le") -> str:
    """`>= 0` drops the NaN of what was never called, which would fill the legend."""
    return f"histogram_quantile({percent / 100}, {rate(f'{histogram}_bucket', *matchers, by=by)}) >= 0"


def graph(title: str, unit: str, queries: dict[str, str]) -> timeseries.Panel:
    """`queries` are by legend."""
    legend = common.VizLegendOptions().show_legend(True)
    legend.display_mode(LegendDisplayMode.LIST).placement(LegendPlacement.BOTTOM)
    panel = timeseries.Panel().title(title).datasource(SOURCE).unit(unit).min(0).legend(legend)
    for letter, (name, query) in zip("ABCDEF", queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().expr(query).legend_format(name).ref_id(letter))
    return panel.span(8).height(8)


def latency(percent: int) -> timeseries.Panel:
    query = quantile(percent, "grpc_server_handling_seconds", by="grpc_method, le")
    return graph(f"p{percent} by RPC", "s", {"{{grpc_method}}": query})


def queue_against_compute(queue: str) -> timeseries.Panel:
    queries = {
        f"{stage} p{percent}": quantile(percent, f"nextview_{stage}_seconds", f'queue="{queue}"')
        for stage in ("queue", "compute")
        for percent in (50, 99)
    }
    return graph(f"Queue against compute time: {queue}", "s", queries)


def checkpoint() -> stat.Panel:
    short = f'label_replace({series("nextview_checkpoint_info")}, "hash", "$1", "sha256", "(.{{12}}).*")'
    query = prometheus.Dataquery().expr(short).instant().ref_id("A")
    return (
        stat.Panel()
        .title("Checkpoint in use")
        .datasource(SOURCE)
        .with_target(query.legend_format("{{name}} ({{hash}}) on {{device}}, at {{instance}}"))
        .text_mode(BigValueTextMode.NAME)
        .graph_mode(BigValueGraphMode.NONE)
        .color_mode(BigValueColorMode.NONE)
        .span(24)
        .height(3)
    )


def panels() -> list[timeseries.Panel | stat.Panel]:
    handled, batch = "grpc_server_handled_total", "nextview_batch_size"
    held = {
        "scenes": f"sum({series('nextview_scenes')})",
        "keyframe sets": f"sum({series('nextview_keyframe_sets')})",
    }
    host = {
        "process {{instance}}": series("process_resident_memory_bytes"),
        "scenes and keyframe sets {{instance}}": series("nextview_stored_bytes"),
    }
    device = {
        "allocated on the GPU {{instance}}": series("nextview_device_bytes"),
        "maps of targets {{instance}}": series("nextview_cache_bytes"),
    }
    batches = {"mean": f"{rate(f'{batch}_sum')} / {rate(f'{batch}_count')}", "p95": quantile(95, batch)}
    errors = rate(handled, 'grpc_code!="OK"', by="grpc_code")
    return [
        checkpoint(),
        *map(latency, (50, 95, 99)),
        *map(queue_against_compute, ("scoring", "scanning", "culling")),
        graph("Batch size: calls in a forward pass", "short", batches),
        graph("Candidates a second", "short", {"candidates": rate("nextview_candidates_total")}),
        graph("Calls by RPC", "reqps", {"{{grpc_method}}": rate(handled, by="grpc_method") + " > 0"}),
        graph("Errors by code", "reqps", {"{{grpc_code}}": errors}),
        graph("Open scenes", "short", held),
        graph("Host memory", "bytes", host),
        graph("Device memory", "bytes", device),
    ]


def build() -> str:
    instance = (
        dashboard.QueryVariable("instance")
        .label("Server")
        .datasource(SOURCE)
        .query('label_values(up{job="nextview"}, instance)')
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".+")
    )
    board = dashboard.Dashboard("nextview").uid("nextview").refresh("5s").time("now-15m", "now")
    board.tooltip(models.DashboardCursorSync.CROSSHAIR).with_variable(instance)
    for panel in panels():
        board.with_panel(panel)
    return json.dumps(board.build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(build())
