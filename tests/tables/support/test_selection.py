import numpy as np
from sklearn.metrics import mutual_info_score

from featlift.losses.targets import Targets
from featlift.tables.support.candidates import pure_clusters
from featlift.tables.support.selection import measure, select


def test_statistics_match_a_naive_count_in_the_neighbourhood():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, 900)
    values = rng.random(900) * (1 + codes)
    values[800:] = 0
    coverage, bits, probability = measure(values[None], Targets.of_classes(codes, 3, np.ones(900)), 1e-9)[0]
    bins, inside = values[:800].argsort().argsort() // 100, codes[:800]
    bias = 7 * 2 / (2 * 800)
    assert coverage == 800
    np.testing.assert_allclose(bits, (mutual_info_score(bins, inside) - bias) / np.log(2))
    np.testing.assert_allclose(probability, values[codes == 2].sum() / values.sum(), rtol=1e-5)


def test_tied_rows_of_different_classes_break_a_cluster():
    line = np.array([0, 1, 2, 2, 3, 4, 5, 6, 7.0])
    codes = np.array([0, 0, 0, 1, 1, 1, 0, 1, 1])
    lows, highs, _, sizes, _, owners = pure_clusters(line, codes, np.ones(9), 2).T
    assert (lows.tolist(), highs.tolist()) == ([-np.inf, 2.5, 5.5], [1.5, 4.5, np.inf])
    assert (sizes.tolist(), owners.tolist()) == ([2, 2, 2], [0, 1, 1])


def test_one_ranking_serves_all_families_but_crowds_none_out():
    bits = np.r_[np.linspace(0.9, 0.5, 10), np.linspace(0.2, 0.1, 10)]
    statistics = np.column_stack([np.r_[3, np.full(19, 50)], bits, np.ones(20)])
    kept = select(statistics, np.arange(20) // 10, np.full(20, 10), "auto", 0, 8)
    assert kept.tolist() == [1, 2, 3, 4, 5, 10, 11, 12]
