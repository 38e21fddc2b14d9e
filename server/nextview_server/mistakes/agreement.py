"""Whether frames show one scene, and if not, which mistake would explain it.

Frames also disagree when things move or a pose is off. So a mistake is named only if undoing it makes
frames agree that did not, and no single frame accounts for the difference.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.records import Record
from nextview_server.mistakes.misreadings import MILLIMETRES, TURNS, Misreading, refuse
from nextview_server.mistakes.reprojection import FrameSample, Votes, span_m

# Shares of a pair's votes that are contradicted. Sound Kinect and iPhone scans reach about 0.1.
_BEYOND_DOUBT = 0.04
_CONSISTENT = 0.15
_CONFLICTING = 0.3

_AMPLE_AGREEMENT = 0.45  # of all readings. With less, a shared floor can hide a mistake
_CLEAR_GAIN = 0.1  # in a pair's score
_FEWEST_FRAMES = 3  # either of two could be the odd one
_MOST_PAIRS = 0.62  # one change in the scene parts at most 9 of 15 pairs

# Depth and poses can be compared where the cameras span between these multiples of their range.
_SPANS_PER_RANGE = np.geomspace(0.08, 4, 48)
_SEARCH_STRIDE = 4
_REFINEMENTS = np.geomspace(1 / 1.08, 1.08, 9)
_LEAST_UNIT_RATIO = 1.2  # a smaller one is a matter of calibration
_STRETCHES = np.array([1.15, 1.4, 2.0])
_CLEAR_MISMATCH = 0.15
_AS_GIVEN = np.ones(1)


@dataclass(frozen=True)
class Agreement:
    """At most one of `misreading` and `depth_factor` is set."""

    confirmed: bool = False  # frames from different poses overlap, and most such pairs agree
    conflicting: bool = False  # most such pairs contradict each other
    misreading: Misreading | None = None  # the frames agree once this is undone
    depth_factor: float | None = None  # or once depth is multiplied by this, or positions are divided by it


def check_agreement(records: Sequence[Record]) -> Agreement:
    """Refuses frames that a named mistake keeps from showing one scene."""
    agreement = measure_agreement(records)
    symptom, factor = "the frames do not show one scene, but they do if", agreement.depth_factor
    if agreement.misreading:
        refuse(f"world_from_camera: {symptom} the poses {agreement.misreading.cause}")
    if factor and 800 < factor < 1250:
        refuse(f"world_from_camera: {symptom} the poses {MILLIMETRES.cause}")
    if factor:
        refuse(
            f"depth: {symptom} depth is multiplied by about {factor:.3g}. "
            "Check the depth unit (depth_unit_m), and that the poses' positions are in metres"
        )
    return agreement


def measure_agreement(records: Sequence[Record], misreadings: Sequence[Misreading] = TURNS) -> Agreement:
    sample = FrameSample(records)
    poses = sample.world_from_sensors
    if len(poses) < 2:
        return Agreement()
    given = sample.votes(poses, _AS_GIVEN)[0]
    shares = given.contradicted_share[given.overlap]
    confirmed = bool(np.count_nonzero(shares <= _CONSISTENT) > len(shares) / 2)
    plainly_sound = given.agreeing.mean() > _AMPLE_AGREEMENT and shares.mean() < _BEYOND_DOUBT
    if len(poses) < _FEWEST_FRAMES or plainly_sound:
        return Agreement(confirmed)
    if explanation := _explanation(sample, given, misreadings):
        return explanation
    conflicts = given.overlap & (given.contradicted_share > _CONFLICTING)
    return Agreement(
        confirmed, conflicts.sum() >= _MOST_PAIRS * len(shares) and _is_general(sample, conflicts)
    )


def _explanation(sample: FrameSample, given: Votes, misreadings: Sequence[Misreading]) -> Agreement | None:
    """The mistake whose undoing makes the frames agree best, if the evidence for it is clear."""
    poses = sample.world_from_sensors
    trials = [(Agreement(misreading=misreading), misreading.undo(poses), 1.0) for misreading in misreadings]
    if best_factor := _best_depth_factor(sample):
        trials.append((Agreement(depth_factor=best_factor), poses, best_factor))
    scores = {}
    for explanation, undone, factor in trials:
        votes = sample.votes(undone, np.array([factor]))[0]
        mended = _mended(votes, given)
        if _explains(sample, mended, votes, given) and _is_sharp(sample, undone, factor, votes, mended):
            scores[explanation] = votes.score.sum()
    return max(scores, key=lambda explanation: scores[explanation], default=None)


def _mended(undone: Votes, given: Votes) -> np.ndarray:
    """(P,) bool: the pair agrees, clearly better than as given, and not just because less of it overlaps."""
    halved = np.clip(given.contradicted_share / 2, _BEYOND_DOUBT, _CONSISTENT)
    return (
        (undone.contradicted_share <= np.where(given.overlap, halved, _CONSISTENT))
        & (undone.agreeing > given.agreeing)
        & (undone.score > np.maximum(given.score, 0) + _CLEAR_GAIN)
    )


def _explains(sample: FrameSample, mended: np.ndarray, undone: Votes, given: Votes) -> bool:
    spoiled = undone.score < given.score - _CLEAR_GAIN
    shares = undone.contradicted_share[undone.overlap]
    return (
        _is_general(sample, mended)
        and 3 * spoiled.sum() < mended.sum()
        and bool(np.median(shares) <= _CONSISTENT)
    )


def _is_general(sample: FrameSample, pairs: np.ndarray) -> bool:
    """Whether the chosen pairs are more than those of one odd frame."""
    return bool(np.bincount(sample.pairs[pairs].ravel(), minlength=1).max() < pairs.sum())


def _is_sharp(
    sample: FrameSample, poses: np.ndarray, factor: float, votes: Votes, mended: np.ndarray
) -> bool:
    """Whether both shorter and longer depth would part the surfaces that the mended pairs share.

    They would not for a floor seen from one height, or a camera that only turns. Such frames agree under
    many wrong readings, so that their agreement proves nothing.
    """
    for factors in (factor * _STRETCHES, factor / _STRETCHES):
        stretched = sample.votes(poses, factors)
        rise = np.maximum(
            stretched.mismatched_share - votes.mismatched_share,
            stretched.contradicted_share - votes.contradicted_share,
        ).max(0)
        if not _is_general(sample, mended & (rise > _CLEAR_MISMATCH)):
            return False
    return True


def _best_depth_factor(sample: FrameSample) -> float | None:
    """The factor at which the frames agree best, unless it is about 1."""
    poses = sample.world_from_sensors
    if not (span := span_m(poses)):
        return None
    factors = span / (sample.range_m * _SPANS_PER_RANGE)
    factors = _REFINEMENTS * factors[sample.votes(poses, factors, _SEARCH_STRIDE).score.sum(1).argmax()]
    scores = sample.votes(poses, factors).score.sum(1)
    # The tolerance flattens the peak, so take its middle.
    best = float(np.median(factors[scores >= scores.max() - _CLEAR_GAIN]))
    return best if max(best, 1 / best) >= _LEAST_UNIT_RATIO else None
