"""ScoreCandidates and EvaluateQH."""

from nextview_client.errors import InvalidRequest
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.planning.query import Query
from nextview_server.mistakes import check_candidates, check_observations, check_target
from nextview_server.services.scenes import SceneService
from nextview_server.serving.scorer import Scorer
from nextview_server.state.ledger import Ledger
from nextview_server.state.scene import Scene
from nextview_server.wire.ledgers import write_changes
from nextview_server.wire.observations import read_observations
from nextview_server.wire.poses import read_up
from nextview_server.wire.queries import read_query, scores_message


class ScoringService:
    def __init__(self, scenes: SceneService, scorer: Scorer, max_candidates: int) -> None:
        self._scenes, self._scorer, self._max_candidates = scenes, scorer, max_candidates

    async def score_candidates(self, request: pb.ScoreCandidatesRequest, caller: str) -> pb.Scores:
        return await self._score(request, 1, 1.0, caller)

    async def evaluate_qh(self, request: pb.EvaluateQHRequest, caller: str) -> pb.Scores:
        discount = request.discount if request.HasField("discount") else 1.0
        return await self._score(request.candidates, request.horizon, discount, caller)

    async def _score(
        self, request: pb.ScoreCandidatesRequest, horizon: int, discount: float, caller: str
    ) -> pb.Scores:
        scene = await scene_of(request, self._scenes)
        query, ledger = read_query(request, scene, horizon, discount, self._max_candidates), scene.ledger
        check_conventions(query, scene)
        done = await self._scorer.score(query, caller)
        reply = scores_message(done.result)
        write_changes(reply, ledger, scene.epoch, request.handle)
        reply.queue_s, reply.compute_s, reply.batch_size = done.queue_s, done.compute_s, done.batch_size
        return reply


async def scene_of(request: pb.ScoreCandidatesRequest, scenes: SceneService) -> Scene:
    if request.HasField("scene_id"):
        return scenes.readable(request)
    if not request.HasField("inline_scene"):
        raise InvalidRequest("scene: give a scene_id or an inline_scene")
    inline = request.inline_scene
    scene = Scene(read_up(inline.world), not inline.world.skip_convention_checks, cache_key=None)
    scene.commit(Ledger.of(await scenes.decode(read_observations, inline.observations, scene.checked)))
    return scene


def check_conventions(query: Query, scene: Scene) -> None:
    if scene.checked:
        check_target(query)
        # Conventions do not change within a scene, so a look each time that it doubles is enough.
        if len(query.records) > 2 * scene.cleared_records:
            check_observations(query)
            scene.cleared_records = len(query.records)
        check_candidates(query)
