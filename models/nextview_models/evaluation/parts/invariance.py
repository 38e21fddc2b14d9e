"""Whether a row's outputs depend on the rest of its table."""

import numpy as np

from nextview_models.evaluation.contest import Contest
from nextview_models.evaluation.tally import Tally, Topic
from nextview_models.planning.query import Answer

INVARIANCE = Topic(
    "invariance",
    "Invariance",
    "The largest change in any row's output, in any scene; q is at the checkpoint's longest horizon. rri "
    "and q should change only by rounding. policy_logit reads the whole table, so duplicates and fewer "
    "rows may move it.",
    largest=True,
)


def measure(contest: Contest, tally: Tally) -> None:
    trial, views = contest.trial, contest.states[1]
    rows, horizon = contest.table(views), contest.planner.info.max_horizon
    everything, count = np.arange(len(rows)), len(rows)

    def ask(order: np.ndarray, masked: int = 0) -> Answer:
        """The table's rows in `order`, after `masked` rows of NaN."""
        poses = np.concatenate([np.full((masked, 4, 4), np.nan), trial.scene.poses[rows[order]]])
        mask = np.arange(len(poses)) >= masked
        return contest.learned.ask(
            views, rows, world_from_candidates=poses, mask=mask, horizon=horizon, policy=True
        )

    plain = ask(everything)
    changes = {
        "rows shuffled": (trial.rng("shuffle").permutation(count), 0),
        "the best row 20 times more": (np.r_[everything, [plain.q.argmax()] * 20], 0),
        "masked rows of NaN added": (everything, 30),
        "only 4 rows": (everything[:4], 0),
    }
    for name, (order, masked) in changes.items():
        changed = ask(order, masked)
        for output in ("rri", "q", "policy_logit"):
            moved = np.abs(getattr(changed, output)[masked:] - getattr(plain, output)[order])
            tally.add(INVARIANCE, name, {output: moved.max()})
