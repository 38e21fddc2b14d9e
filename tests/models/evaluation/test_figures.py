import numpy as np
import pytest
from scipy.stats import spearmanr

from nextview_models.evaluation.measures import ranking, spearman
from nextview_models.evaluation.tally import Tally, Topic, bin_names, summarise

TOPIC = Topic("key", "Title", "")


def figure(scenes, topic=TOPIC):
    tallies = [Tally() for _ in scenes]
    for tally, values in zip(tallies, scenes, strict=True):
        for value in values:
            tally.add(topic, "row", {"column": value})
    return summarise(tallies)[topic].get("row", {}).get("column")


def test_ranking_measures_of_a_small_table():
    measured = ranking(np.array([4.0, 3, 2, 1]), np.array([0.5, 0.3, 0.9, 0.1]))
    assert measured == pytest.approx(
        {"Spearman": 0.4, "Kendall": 1 / 3, "top-1 hit": 0, "top-3 hit": 1, "chosen RRI": 0.5, "regret": 0.4}
    )


def test_spearman_is_scipys_with_ties_and_zero_for_constant_scores():
    a, b = np.random.default_rng(0).integers(5, size=(2, 30))
    assert spearman(a, b) == pytest.approx(spearmanr(a, b).statistic)
    assert spearman(np.ones(30), b) == ranking(np.ones(30), b)["Kendall"] == 0


def test_intervals_cover_the_true_mean_about_95_times_in_100():
    samples = np.random.default_rng(0).normal(size=(300, 40, 1))
    assert 0.9 < np.mean([(found := figure(scenes)).low < 0 < found.high for scenes in samples]) < 0.98


def test_more_states_of_the_same_scenes_do_not_narrow_the_interval():
    scenes = np.random.default_rng(0).normal(size=(20, 1))
    once, repeated = figure(scenes), figure(scenes.repeat(30, axis=1))
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_a_ratio_is_of_sums_and_is_left_out_where_there_is_no_gap_to_close():
    assert figure([[(1.0, 1.0)], [(1.0, 9.0)]]).value == pytest.approx(0.2)
    assert figure([[(1.0, 0.0)], [(1.0, 0.0)]]) is None
    assert figure([[(1.0, 1.0)], [(1.0, -1.0)], [(1.0, 1.0)]]).low is None


def test_one_bad_state_is_not_averaged_away_in_a_worst_case():
    assert figure([[0, 0, 0.5], [0.1]], Topic("key", "Title", "", largest=True)).value == 0.5


def test_bin_names_follow_digitize():
    assert [bin_names((1, 2))[i] for i in np.digitize([0, 1, 2], (1, 2))] == [
        "under 1",
        "1 to 2",
        "2 or more",
    ]
