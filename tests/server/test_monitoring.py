"""Metrics and reflection."""

import urllib.request

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from prometheus_client.parser import text_string_to_metric_families
from tests.server.tabletop import TABLE, TARGET, scan, view

from nextview_client import InvalidRequest


def test_a_scrape_counts_what_was_done(serve, connect):
    server = serve(metrics="127.0.0.1:0")
    scene = connect(server).open_scene()
    scan(scene, [view(0)])
    scene.score_candidates(TARGET, TABLE)
    with pytest.raises(InvalidRequest):
        scene.evaluate_qh(TARGET, TABLE, horizon=0)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    families = text_string_to_metric_families(
        direct.open(f"http://{server.metrics_address}/metrics").read().decode()
    )
    samples = [sample for family in families for sample in family.samples]

    def value(sample, **labels):
        (found,) = (s.value for s in samples if s.name == sample and labels.items() <= s.labels.items())
        return found

    assert value("grpc_server_handled_total", grpc_method="ScoreCandidates", grpc_code="OK") == 1
    assert value("grpc_server_handled_total", grpc_method="EvaluateQH", grpc_code="InvalidArgument") == 1
    assert value("grpc_server_handled_total", grpc_method="Observe", grpc_code="Internal") == 0
    assert value("grpc_server_handling_seconds_count", grpc_method="Observe") == 1
    assert value("nextview_queue_seconds_count", queue="scoring") == 1
    assert value("nextview_compute_seconds_sum", queue="scoring") > 0
    assert value("nextview_batch_size_sum") == value("nextview_scenes") == 1
    assert value("nextview_candidates_total") == len(TABLE)
    assert value("nextview_stored_bytes") == pytest.approx(160 * 120 * 4, rel=0.02)
    assert value("nextview_checkpoint_info", name="echo", device="cpu") == 1
    assert value("nextview_device_bytes") == 0


def test_reflection_describes_the_service(serve):
    with grpc.insecure_channel(serve().address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert {"nextview.v1.NextView", "grpc.health.v1.Health"} <= set(database.get_services())
        service = DescriptorPool(database).FindServiceByName("nextview.v1.NextView")
    assert "world_from_candidates" in service.methods_by_name["ScoreCandidates"].input_type.fields_by_name
