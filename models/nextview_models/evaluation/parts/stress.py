"""How ranking suffers as one thing at a time gets worse."""

from collections.abc import Iterator
from dataclasses import replace

from nextview_models.evaluation.contest import BESIDE_CHARTS, Contest
from nextview_models.evaluation.tally import Tally, Topic
from nextview_models.evaluation.trial import Trial
from nextview_models.simulation.boxes import loose_box


def _topic(key: str, title: str, note: str) -> Topic:
    return Topic(f"stress_{key}", f"Stress: {title}", note, charts=BESIDE_CHARTS)


NOISE = _topic("noise", "depth noise", "Its standard deviation, as a share of the depth.")
POSE = _topic(
    "pose", "pose error", "Its standard deviation on each axis, as a share of the target's diagonal."
)
BOX = _topic("box", "a loose box", "The most by which a side is too long. A looser box is also off centre.")
SPARSE = _topic(
    "sparse", "sparse points", "The share of pixels that are read. They are sent as a point cloud."
)
SKY = _topic("sky", "an unread sky", "What the camera sends where nothing is in range.")
HISTORY = _topic("history", "long histories", "Views so far. Little is left to gain, so regret falls too.")


def measure(contest: Contest, tally: Tally) -> None:
    for topic, level, trial in _variants(contest.trial):
        stressed = replace(contest, trial=trial)
        for views in contest.states:
            tally.add(topic, level, stressed.beside_ray_casting(views, contest.table(views)))
    for count in (2, 5, 10, 20, 40):
        views = contest.state(count)
        tally.add(HISTORY, str(count), contest.beside_ray_casting(views, contest.table(views)))


def _variants(trial: Trial) -> Iterator[tuple[Topic, str, Trial]]:
    sensor = trial.sensor
    for noise in (0.002, 0.01, 0.02, 0.04):
        yield NOISE, f"{noise:.1%}", replace(trial, sensor=replace(sensor, noise=noise))
    for error in (0.0, 0.01, 0.02, 0.04):
        yield POSE, f"{error:.0%}", replace(trial, sensor=replace(sensor, pose_error=error))
    for looseness in (0.05, 0.5, 1.0):
        yield BOX, f"{looseness:.0%}", replace(trial, box=loose_box(trial.rng("box"), trial.scene, looseness))
    for share in (1.0, 0.2, 0.05, 0.01):
        yield SPARSE, f"{share:.0%}", replace(trial, sensor=replace(sensor, dropout=1 - share, as_cloud=True))
    yield SKY, "+inf", trial
    yield SKY, "0", replace(trial, sensor=replace(sensor, sky=0.0))
