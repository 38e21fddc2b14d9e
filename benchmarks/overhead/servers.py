"""One trivial model behind each server: `python servers.py NAME PORT`. It scores a pose by its height."""

import base64
import sys

import numpy as np


def model(poses: np.ndarray) -> np.ndarray:
    return poses[:, 2, 3].astype(np.float32)


def model_of_bytes(data: bytes) -> bytes:
    return model(np.frombuffer(data).reshape(-1, 4, 4)).tobytes()


def nextview(port: int) -> None:
    from types import SimpleNamespace

    from nextview_models.planning.query import Answer
    from nextview_server.serving.process import serve
    from nextview_server.settings import LogLevel, Settings

    def answer(query):
        rri = model(query.world_from_candidates)
        reason, top_k = np.zeros(len(rri), np.uint8), np.zeros(0, np.int32)
        return Answer(rri, rri, rri, rri, reason, 0, top_k, 0.0, None, None, None, None)

    planner = SimpleNamespace(
        info=SimpleNamespace(name="trivial", sha256="", max_horizon=1, device="cpu"),
        answer=lambda queries: [answer(query) for query in queries],
        cached_bytes=0,
        device_bytes=0,
        **dict.fromkeys(("warm_up", "check", "forget"), lambda *arguments: None),
    )
    serve(Settings(listen=f"127.0.0.1:{port}", log_level=LogLevel.WARNING), planner)


def bare_grpc(port: int) -> None:
    import grpc
    import uvloop

    async def handle(data, context):
        return model_of_bytes(data)

    async def run():
        handlers = {"Score": grpc.unary_unary_rpc_method_handler(handle)}
        server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("bare", handlers)])
        server.add_insecure_port(f"127.0.0.1:{port}")
        await server.start()
        await server.wait_for_termination()

    uvloop.run(run())


# The peers' workers are spawned, and import this module to find their classes.
if sys.argv[1:2] == ["litserve"]:
    import litserve as ls

    class Api(ls.LitAPI):
        def decode_request(self, request):
            return base64.b64decode(request["poses"])

        def predict(self, data):
            return {"scores": base64.b64encode(model_of_bytes(data)).decode()}

    def litserve(port: int) -> None:
        server = ls.LitServer(Api(), accelerator="cpu")
        server.run(host="127.0.0.1", port=port, log_level="error", generate_client_file=False)


if sys.argv[1:2] in (["mosec"], ["mosec_batching"]):
    from mosec import Server, Worker

    class Scorer(Worker):
        deserialize = serialize = staticmethod(bytes)
        forward = staticmethod(model_of_bytes)

    class BatchScorer(Scorer):
        def forward(self, batch):
            return [model_of_bytes(data) for data in batch]

    def mosec(port: int, worker: type = Scorer, **batching: int) -> None:
        sys.argv[2:] = ["--address=127.0.0.1", f"--port={port}", "--log-level=error"]
        server = Server()
        server.append_worker(worker, **batching)
        server.run()

    def mosec_batching(port: int) -> None:
        """With nextview's batch size, and the shortest wait that mosec takes."""
        mosec(port, BatchScorer, max_batch_size=32, max_wait_time=1)


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
