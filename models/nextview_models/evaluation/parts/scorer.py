"""One-step scores: ranking and closed-loop scans, beside every classical planner."""

import numpy as np

from nextview_models.evaluation.contest import STATES, TABLE_ROWS, Contest
from nextview_models.evaluation.measures import ranking, regret, win
from nextview_models.evaluation.tally import Tally, Topic
from nextview_models.evaluation.trial import Policy, Views, scan

RANKING = Topic(
    "ranking",
    "Ranking a table",
    f"{TABLE_ROWS} candidates, after 1 to {STATES} views. A hit has the oracle's best row among the "
    "planner's first 1 or 3. Regret is the true RRI lost by the planner's choice. The ratio is nextview's "
    "regret over that row's. policy_logit is nextview's set-aware head, with and without the rows' family "
    "labels.",
    charts=(("Spearman", "Kendall"), ("top-1 hit", "top-3 hit"), ("regret",)),
)
CLOSED_LOOP = Topic(
    "closed_loop",
    "Scanning in closed loop",
    "The RMS error left, in % of the target's diagonal, when each planner chooses its own views. The ratio "
    "is nextview's final error above the oracle's, over that row's. Wins are the scenes where nextview "
    "ends lower.",
    charts=(("2 views", "3 views", "4 views"),),
)
TOP_K = Topic(
    "top_k",
    "Several views at once",
    "The share of the squared error that k views remove together: those of top_k, the k rows with the "
    "highest RRI, and the oracle's greedy choice.",
    charts=(("k best rows", "top_k", "oracle"),),
)
BY_VIEWS = Topic("by_views", "Ranking, by views so far", "The tables above, apart.")


def measure(contest: Contest, tally: Tally) -> None:
    policies = {"nextview": contest.learned.rri, **contest.classical.policies, "oracle": contest.trial.rri}
    for views in contest.states:
        _rank(contest, policies, views, tally)
    _scan(contest, policies, tally)
    for views in contest.states[:2]:
        _choose_several(contest, views, tally)


def _rank(contest: Contest, policies: dict[str, Policy], views: Views, tally: Tally) -> None:
    rows = contest.table(views)
    true, scores = (
        contest.trial.rri(views, rows),
        {name: rank(views, rows) for name, rank in policies.items()},
    )
    for name, family in (
        ("policy_logit", contest.trial.scene.family[rows]),
        ("policy_logit, no labels", None),
    ):
        logits = contest.learned.ask(views, rows, policy=True, family=family).policy_logit
        assert logits is not None
        scores[name] = logits
    ours = regret(scores["nextview"], true)
    for name, score in scores.items():
        tally.add(RANKING, name, ranking(score, true))
        if name in contest.classical.policies:
            tally.add(RANKING, name, {"regret ratio": (ours, regret(score, true))})
    tally.add(BY_VIEWS, str(len(views)), contest.beside_ray_casting(views, rows))


def _scan(contest: Contest, policies: dict[str, Policy], tally: Tally) -> None:
    errors = {}
    for name, policy in policies.items():
        views = scan(policy, contest.states[0], STATES, contest.table)
        for count in range(2, len(views) + 1):
            errors[name] = 100 * contest.trial.error(views[:count])
            tally.add(CLOSED_LOOP, name, {f"{count} views": errors[name]})
    for name in contest.classical.policies:
        excess = (errors["nextview"] - errors["oracle"], errors[name] - errors["oracle"])
        tally.add(
            CLOSED_LOOP, name, {"excess error ratio": excess, "wins": win(errors[name], errors["nextview"])}
        )


def _choose_several(contest: Contest, views: Views, tally: Tally) -> None:
    trial, rows = contest.trial, contest.table(views)
    for k in (2, 3, 5):
        answer = contest.learned.ask(views, rows, top_k=k)
        together = trial.gain(views, (*views, *rows[answer.top_k]))
        apart = trial.gain(views, (*views, *rows[np.argsort(-answer.rri)[:k]]))
        oracle = trial.gain(views, scan(trial.rri, views, k, lambda _: rows))
        gains = {"k best rows": apart, "top_k": together, "oracle": oracle, "top_k's lead": together - apart}
        tally.add(TOP_K, f"k = {k}", gains)
