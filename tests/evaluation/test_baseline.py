import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV

from featlift import evaluate
from featlift.evaluation import baseline
from featlift.losses.targets import Targets
from featlift.losses.tweedie import Poisson
from featlift.parallel import using_threads
from featlift.training.outcomes import Survival

KINDS = ["two classes", "four classes", "numbers", "counts", "survival"]


def drawn(kind, rng, X, strength):
    scores = strength * X @ rng.normal(size=(X.shape[1], 4)) / X.shape[1] ** 0.5
    weights, score = np.ones(len(X)), scores[:, :1]
    if kind == "numbers":
        return Targets(score + rng.normal(size=score.shape), weights)
    if kind == "counts":
        return Targets(rng.poisson(np.exp(score / 2)) * 1.0, weights, loss=Poisson())
    if kind == "survival":
        times = rng.exponential(np.exp(-score[:, 0]))
        return Survival().learned(
            pd.DataFrame({"time": times.clip(0, 2), "event": times < 2}), weights, None
        )[1]
    count = 2 if kind == "two classes" else 4
    codes = rng.multinomial(1, softmax(scores[:, :count], axis=1)).argmax(axis=1)
    return Targets.of_classes(codes, count, weights)


def fitted(X, targets):
    with using_threads(1):
        return baseline.fit_linear(X, np.zeros(X.shape[1], int), targets)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("copies", [1, 4])
def test_on_wide_noise_it_is_about_a_constant_also_where_groups_repeat_a_row(kind, copies):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(5):
        X, rows = rng.normal(size=(1100, 60)), np.repeat(np.arange(100), copies)
        targets = drawn(kind, rng, X, 0)
        training, new = Targets(**vars(targets[rows]) | {"groups": rows}), targets[100:]
        scores = fitted(X[rows], training).scores(X[100:])
        ratios.append(new.mean_loss(scores) / new.mean_loss(training.constant()))
    assert np.mean(ratios) < 1.03


@pytest.mark.parametrize("kind", KINDS[:4])
@using_threads(1)
def test_it_is_as_good_as_scikit_learns_tuned_one(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 30))
    targets = drawn(kind, rng, X, 1.5)
    training, new, penalties = targets[:300], targets[300:], np.logspace(-2, 2, 5)
    if targets.has_classes:
        search = GridSearchCV(LogisticRegression(), {"C": penalties}, scoring="neg_log_loss", cv=3)
        theirs = search.fit(X[:300], training.labels).decision_function(X[300:])
    else:
        search = GridSearchCV(
            Ridge() if kind == "numbers" else PoissonRegressor(), {"alpha": penalties}, cv=3
        )
        best = search.fit(X[:300], training.labels).best_estimator_
        theirs = X[300:] @ best.coef_ + best.intercept_
    ours = fitted(X[:300], training).scores(X[300:])
    assert new.mean_loss(ours) < 1.02 * new.mean_loss(theirs.reshape(ours.shape))


@pytest.mark.sksurv
def test_for_survival_it_is_a_cox_model():
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    targets = drawn("survival", rng, X, 1.5)
    theirs = CoxPHSurvivalAnalysis().fit(X, Surv.from_arrays(targets.labels > 0, targets.durations))
    np.testing.assert_allclose(fitted(X, targets).weights[:, 0], theirs.coef_, atol=0.05)


def test_a_sample_of_the_rows_keeps_the_share_of_a_rare_class(monkeypatch):
    monkeypatch.setattr(baseline, "_MOST_ROWS", 3000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 2))
    y = X[:, 0] + rng.logistic(size=60_000) > 5
    model = fitted(X, Targets.of_classes(y * 1, 2, np.ones(len(y))))
    assert [*model.weights[:, 0], *model.bias] == pytest.approx([1, 0, -5], abs=0.25)


def test_it_uses_text_and_numbers_with_gaps():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=200) * 1e6, "kind": rng.choice(list("abc"), 200)})
    y = X["size"] / 1e6 + 3 * (X.kind == "b") > 1
    X.iloc[:3] = None
    assert evaluate(DummyClassifier(), X, y).measures["linear"]["accuracy"].value > 0.92


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_model_that_tunes_itself_can_be_set_beside_it():
    X = np.random.default_rng(0).normal(size=(100, 2))
    assert evaluate(LogisticRegressionCV(Cs=2, cv=2), X, X[:, 0] > 0).own["auc"].value > 0.95
