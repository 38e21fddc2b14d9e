"""Whether `rri`, its interval and `error_m` mean what they say."""

import numpy as np

from nextview_models.evaluation.contest import Contest
from nextview_models.evaluation.tally import Tally, Topic, bin_names, pooled

_RRI_EDGES = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9)
_ERROR_EDGES = (1, 1.5, 2.5, 4, 8)
_RRI_BINS, _ERROR_BINS = bin_names(_RRI_EDGES), bin_names(_ERROR_EDGES, "%")

RRI = Topic(
    "rri_calibration",
    "Calibration of RRI",
    "Candidates, by predicted RRI. Coverage is the share whose true RRI lies in the 80% interval.",
    rows=("all", *_RRI_BINS),
    charts=(("predicted", "true"), ("coverage", "interval width")),
)
ERROR = Topic(
    "error_calibration",
    "Calibration of error_m",
    "States after 1, 2, 3 and 6 views, by predicted error. Errors are in % of the target's diagonal.",
    rows=("all", *_ERROR_BINS),
    charts=(("predicted", "true"), ("within 25%",)),
)


def measure(contest: Contest, tally: Tally) -> None:
    trial = contest.trial
    for views in contest.states:
        rows = contest.table(views)
        answer, true = contest.learned.ask(views, rows), trial.rri(views, rows)
        columns = {
            "predicted": answer.rri,
            "true": true,
            "MAE": np.abs(answer.rri - true),
            "coverage": (answer.rri_low <= true) & (true <= answer.rri_high),
            "interval width": answer.rri_high - answer.rri_low,
        }
        bins = np.digitize(answer.rri, _RRI_EDGES)
        for name, kept in {"all": bins >= 0, **{_RRI_BINS[i]: bins == i for i in np.unique(bins)}}.items():
            tally.add(RRI, name, {column: pooled(values[kept]) for column, values in columns.items()})
    for views in (*contest.states, contest.state(6)):
        predicted = 100 * contest.learned.ask(views, contest.table(views)[:1]).error_m / trial.scene.size_m
        left = 100 * trial.error(views)
        off = abs(predicted / left - 1)
        for name in ("all", _ERROR_BINS[int(np.digitize(predicted, _ERROR_EDGES))]):
            tally.add(
                ERROR,
                name,
                {"predicted": predicted, "true": left, "relative error": off, "within 25%": off < 0.25},
            )
