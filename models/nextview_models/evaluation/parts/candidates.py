"""Whether the scorer depends on how a table was drawn, or on how much of it is valid."""

import numpy as np

from nextview_models.evaluation.contest import BESIDE_CHARTS, Contest
from nextview_models.evaluation.measures import choices
from nextview_models.evaluation.tally import Tally, Topic, bin_names, pooled
from nextview_models.evaluation.trial import Views
from nextview_models.simulation.viewpoints import Family

_GENERATORS = {
    "free shell": (Family.SHELL,),
    "realistic": (Family.GROUND, Family.ASKEW, Family.NEARBY),
    "wild": (Family.WIDE, Family.FREE, Family.ASKEW),
    "held-out raster": (Family.RASTER,),
}
_VALID_COUNTS = (2, 8, 48)
_RRI_EDGES = (0.1, 0.4, 0.7)
_FEWEST_ROWS = 5

GENERATORS = Topic(
    "generators",
    "Candidate generators",
    "The same states, with tables of other mixtures. The free shell faces the target from anywhere; "
    "realistic poses are a wheeled robot's, carelessly aimed or close together; wild ones are also very "
    "near, very far or rolled. No training scene has the raster, a gantry's grid.",
    rows=tuple(_GENERATORS),
    charts=BESIDE_CHARTS,
)
FAMILIES = Topic(
    "families",
    "Candidate families",
    "Each family's share of the rows and of the choices, and the histogram of its true RRI. A scorer that "
    "had learnt a family in place of geometry would show a bias, and choose it more often than the oracle "
    "does.",
    rows=tuple(family.name.lower() for family in Family),
    charts=(("offered", "chosen", "oracle's choice"), bin_names(_RRI_EDGES)),
)
VALID_COUNT = Topic(
    "valid_count",
    "Number of valid rows",
    "All but some rows of each table are masked. Bias is predicted less true RRI.",
)


def measure(contest: Contest, tally: Tally) -> None:
    for views in contest.states:
        for name, families in _GENERATORS.items():
            if len(rows := contest.trial.rows_of(*families)) >= _FEWEST_ROWS:
                tally.add(GENERATORS, name, contest.beside_ray_casting(views, rows))
        _by_family(contest, views, tally)
        rows = contest.table(views)
        for count in _VALID_COUNTS:
            answer = contest.learned.ask(views, rows, mask=np.arange(len(rows)) >= len(rows) - count)
            off = (answer.rri - contest.trial.rri(views, rows))[-count:]
            tally.add(VALID_COUNT, str(count), {"bias": pooled(off), "MAE": pooled(np.abs(off))})


def _by_family(contest: Contest, views: Views, tally: Tally) -> None:
    labels = contest.trial.scene.family
    rows = np.arange(len(labels))
    predicted, true = contest.learned.rri(views, rows), contest.trial.rri(views, rows)
    for family in Family:
        own = labels == family
        bins, off = np.digitize(true[own], _RRI_EDGES), (predicted - true)[own]
        histogram = {name: pooled(bins == i) for i, name in enumerate(bin_names(_RRI_EDGES))}
        tally.add(
            FAMILIES, family.name.lower(), {**choices(own, predicted, true), "bias": pooled(off), **histogram}
        )
