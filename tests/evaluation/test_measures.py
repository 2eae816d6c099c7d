"""Each measure against scikit-learn, scikit-survival or a worked example; and the intervals."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from featlift.evaluation.measures.base import Answers
from featlift.evaluation.measures.classes import ClassScorer
from featlift.evaluation.measures.estimates import Estimate, Scored, equal_bins
from featlift.evaluation.measures.ranking import Ranking
from featlift.evaluation.measures.survival import SurvivalScorer
from featlift.losses.targets import Targets
from featlift.losses.tweedie import Gamma, Poisson, Tweedie
from featlift.model.decision import Decision

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::featlift.InputWarning")


def two_classes(rng, count, digits=2):
    chance = expit(2 * rng.normal(size=count) - 1).clip(0.01, 0.99).round(digits)
    return (rng.random(count) < chance**1.3) * 1, np.column_stack([1 - chance, chance])


def lifetimes(events, times):
    return np.array(list(zip(events, times, strict=True)), [("event", bool), ("time", float)])


def followed(rng, count):
    scores = rng.normal(size=count)
    times, ends = rng.exponential(np.exp(-scores)), rng.uniform(0, 3, count)
    return scores, lifetimes(times < ends, np.minimum(times, ends))


def values(result):
    return {key: estimate.value for key, estimate in result.own.items()}


@pytest.mark.parametrize("is_weighted", [False, True])
def test_risks_agree_with_scikit_learn(judge, is_weighted):
    rng = np.random.default_rng(0)
    y, chances = two_classes(rng, 300)
    weights = rng.choice([0, 0.5, 3], 300) if is_weighted else np.ones(300)
    risks, given = chances[:, 1], {"sample_weight": weights}
    flagged, logits = risks >= 0.3, logit(risks)
    expected = {
        "accuracy": metrics.accuracy_score(y, flagged, **given),
        "log_loss": metrics.log_loss(y, chances, **given),
        "auc": metrics.roc_auc_score(y, risks, **given),
        "sensitivity": metrics.recall_score(y, flagged, **given),
        "specificity": metrics.recall_score(y, flagged, pos_label=0, **given),
        "precision": metrics.precision_score(y, flagged, **given),
        "average_precision": metrics.average_precision_score(y, risks, **given),
        "brier": metrics.brier_score_loss(y, risks, **given),
        "calibration_slope": LogisticRegression(C=1e9, tol=1e-9).fit(logits[:, None], y, **given).coef_[0, 0],
        "calibration_intercept": brentq(lambda shift: weights @ (y - expit(logits + shift)), -5, 5),
    }
    assert values(judge(chances, y, threshold=0.3, **given)) == pytest.approx(expected, rel=1e-4)


def test_many_classes_agree_with_scikit_learn(judge):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 4, 300)
    chances = softmax(rng.normal(size=(300, 4)) + np.eye(4)[y], axis=1)
    result = judge(chances, y)
    expected = {
        "auc": metrics.roc_auc_score(y, chances, multi_class="ovr"),
        "sensitivity": metrics.balanced_accuracy_score(y, chances.argmax(axis=1)),
        "average_precision": metrics.average_precision_score(np.eye(4)[y], chances),
        "brier": metrics.brier_score_loss(y, chances),
    }
    assert {key: values(result)[key] for key in expected} == pytest.approx(expected)
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(y, chances.argmax(axis=1)))
    assert values(judge(chances, y, positive=2))["auc"] == pytest.approx(
        metrics.roc_auc_score(y == 2, chances[:, 2])
    )


def test_calibration_is_in_bins_of_equal_count_that_keep_ties_together(judge):
    y, chances = two_classes(np.random.default_rng(0), 1000, digits=9)
    chances[:, 1] += np.linspace(0, 1e-6, 1000)
    bins = judge(chances, y).calibration
    assert list(bins.cases) == [100] * 10
    expected = calibration_curve(y, chances[:, 1], n_bins=10, strategy="quantile")
    np.testing.assert_allclose([bins.observed, bins.predicted], expected)
    assert list(map(len, equal_bins(np.repeat([0.1, 0.2, 0.7], [70, 20, 10]), 10))) == [70, 20, 10]


def test_thresholds_and_the_decision_curve_of_a_worked_example(judge):
    """From 0.2 up, 3 of the 4 positives and 2 of the 6 negatives are flagged."""
    risks = np.array([0.9, 0.6, 0.2, 0.1, 0.4, 0.25, 0.15, 0.1, 0.05, 0.05])
    result = judge(np.column_stack([1 - risks, risks]), np.repeat([1, 0], [4, 6]))
    row = result.thresholds.set_index("threshold").loc[0.2]
    assert list(row) == pytest.approx([0.5, 3 / 4, 4 / 6, 3 / 5, 4 / 5, (3 - 2 / 4) / 10, (4 - 6 / 4) / 10])
    for threshold, benefit, of_all in result.decision_curve[["threshold", "model", "all"]].to_numpy():
        odds, is_flagged = threshold / (1 - threshold), risks >= threshold
        assert benefit == pytest.approx((is_flagged[:4].sum() - odds * is_flagged[4:].sum()) / 10)
        assert of_all == pytest.approx(0.4 - 0.6 * odds)
    assert metrics.auc(1 - result.curves.specificity, result.curves.sensitivity) == pytest.approx(
        result.own["auc"].value
    )


def test_numbers_agree_with_scikit_learn(judge):
    rng = np.random.default_rng(0)
    y = rng.normal(size=300)
    predicted = y + rng.normal(size=300) / 2
    expected = [metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score]
    assert list(values(judge(predicted, y)).values()) == pytest.approx([f(y, predicted) for f in expected])


@pytest.mark.parametrize("loss", [Poisson(), Gamma(), Tweedie(1.3)], ids=lambda loss: type(loss).__name__)
def test_deviances_agree_with_scikit_learn(judge, loss):
    rng = np.random.default_rng(0)
    rates = rng.lognormal(size=300)
    y = rng.poisson(1.2 * rates) + (loss.power == 2) * 0.5
    found = values(judge(rates, y, loss))
    assert found["deviance"] == pytest.approx(metrics.mean_tweedie_deviance(y, rates, power=loss.power))
    assert found["deviance_explained"] == pytest.approx(metrics.d2_tweedie_score(y, rates, power=loss.power))
    assert found["observed_over_expected"] == pytest.approx(y.sum() / rates.sum())


def test_the_exposure_alone_explains_no_deviance(judge):
    rng = np.random.default_rng(0)
    years = rng.uniform(0.1, 20, 300)
    y = rng.poisson(2 * years)
    found = values(judge(np.full(300, y.sum() / years.sum()), y, exposure=years))
    assert (found["deviance_explained"], found["observed_over_expected"]) == pytest.approx((0, 1), abs=1e-9)


@pytest.mark.sksurv
def test_survival_agrees_with_scikit_survival(judge):
    from sksurv.metrics import concordance_index_censored, integrated_brier_score
    from sksurv.nonparametric import kaplan_meier_estimator

    scores, y = followed(np.random.default_rng(0), 400)
    y[0] = False, 0  # Its times must start within the follow-up.
    result = judge(scores, y)
    lowest = result.risk_groups.query("group == 1")
    times = lowest.time.to_numpy()
    expected = {
        "concordance": concordance_index_censored(y["event"], y["time"], scores)[0],
        "integrated_brier": integrated_brier_score(y, y, np.exp(-np.exp(scores)[:, None] * times), times),
    }
    assert values(result) == pytest.approx(expected)
    own = y[np.argsort(scores)[: lowest.cases[0]]]
    steps, chances = kaplan_meier_estimator(own["event"], own["time"])
    np.testing.assert_allclose(lowest.observed, np.append(1, chances)[np.searchsorted(steps, times, "right")])


def scored_lifetimes(y, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    return Scored(Targets(y["event"][:, None] * 1.0, weights, durations=y["time"]), np.arange(len(y)))


def test_the_brier_score_of_a_worked_example_with_a_tie():
    """One of the three who outlive time 1 is lost then, so the other two count 1.5 times."""
    y = lifetimes([True, False, True, False], [1, 1, 2, 5])
    answers = Answers(np.zeros(4), survival=np.tile([1, 0.4], (4, 1)))
    at_the_end = (0.4**2 + 1.5 * 0.4**2 + 1.5 * 0.6**2) / 4
    scorer = SurvivalScorer(np.array([0, 3.0]))
    assert scorer.mean_loss(scored_lifetimes(y), answers).value == pytest.approx(at_the_end / 2)
    np.testing.assert_allclose(scorer.constant(scored_lifetimes(y)).survival[0], [1, 3 / 4 / 2])


def test_true_survival_curves_lie_on_their_risk_groups(judge):
    groups = judge(*followed(np.random.default_rng(0), 8000)).risk_groups
    assert groups.groupby("group").predicted.last().is_monotonic_decreasing
    assert (groups.predicted - groups.observed).abs().max() < 0.05
    assert groups.predicted.between(groups.low, groups.high + 1e-9).mean() > 0.8


def test_influences_are_what_a_little_more_weight_on_a_case_does():
    rng = np.random.default_rng(0)
    (y, chances), (scores, lives) = two_classes(rng, 80), followed(rng, 80)
    scorer = SurvivalScorer(np.linspace(0, 1.5, 6))
    curves = Answers(scores, survival=np.exp(-np.exp(scores)[:, None] * scorer.times))
    for mean_at in (
        lambda weights: Ranking.of(chances[:, 1], y == 1, weights).auc(),
        lambda weights: Ranking.of(chances[:, 1], y == 1, weights).average_precision(),
        lambda weights: scorer.mean_loss(scored_lifetimes(lives, weights), curves),
    ):
        mean = mean_at(np.ones(80))
        naive = [(mean_at(1 + 1e-6 * step).value - mean.value) / 1e-6 for step in np.eye(80)]
        np.testing.assert_allclose(mean.influences, naive, atol=0.03 * np.abs(naive).max())


@pytest.mark.parametrize("copies", [1, 5])
def test_intervals_cover_the_truth_also_when_groups_hold_copies(copies):
    rng, scorer = np.random.default_rng(0), ClassScorer(np.arange(2), Decision(1))

    def measured(count, copies):
        (y, chances), rows = two_classes(rng, count), np.repeat(np.arange(count), copies)
        scored = Scored(Targets.of_classes(y[rows], 2, np.ones(len(rows))), rows)
        return scorer.measures(scored, Answers(chances[rows]))

    truth = measured(200_000, 1)
    found = [measured(150, copies) for _ in range(300)]
    covered = [[own[key].low <= truth[key].value <= own[key].high for key in truth] for own in found]
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.04)


def test_copies_add_no_precision(judge):
    y, chances = two_classes(np.random.default_rng(0), 200, digits=9)
    y, chances = y[(is_own := ~np.isin(chances[:, 1], [0.01, 0.99]))], chances[is_own]
    once, thrice = judge(chances, y), judge(np.tile(chances, (3, 1)), np.tile(y, 3))
    for key, estimate in once.own.items():
        assert astuple(thrice.own[key]) == pytest.approx(astuple(estimate), abs=0.005)


def test_no_errors_among_few_cases_is_no_certainty_and_leaves_no_slope(judge):
    y = np.array([0, 1] * 5)
    found = judge(np.eye(2)[y], y).own
    assert (found["accuracy"].value, found["accuracy"].high) == pytest.approx((1, 1))
    assert 0.6 < found["accuracy"].low < 0.75
    assert np.isnan(found["calibration_slope"].value)


def test_estimates_are_written_with_the_digits_that_they_need():
    assert str(Estimate(0.01723, 0.0149, 0.0198)) == "0.0172 (0.0149 to 0.0198)"
    assert str(Estimate(1688140.4, 1.5e6, 1.9e6)) == "1,688,140 (1,500,000 to 1,900,000)"
    assert str(replace(Estimate(), value=0.5)) == "0.500"
    assert str(Estimate()) == "-"
