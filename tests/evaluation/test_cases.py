import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from featlift import InputError
from featlift.evaluation.baseline import linear_answers
from featlift.evaluation.cases import Cases


def accuracy(cases, answers):
    return (answers.argmax(axis=1) == cases.truth).mean()


def test_a_model_that_only_remembers_scores_at_chance_once_groups_are_left_out():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 4)
    X, y = (
        rng.normal(size=(100, 5))[groups] + rng.normal(size=(400, 5)) / 100,
        rng.integers(0, 2, 100)[groups],
    )
    loose, whole = (Cases.of(X, y, given, is_regression=False) for given in (None, groups))
    assert accuracy(loose, loose.cross_validated(KNeighborsClassifier(1))) > 0.95
    assert accuracy(whole, whole.cross_validated(KNeighborsClassifier(1))) < 0.65


def test_a_class_of_one_row_keeps_its_column_and_a_finite_loss():
    y = np.array(["a"] * 10 + ["b"] + ["c"] * 10)
    cases = Cases.of((y == "c")[:, None], y, None, is_regression=False)
    answers = cases.cross_validated(KNeighborsClassifier(3))
    assert list(answers.argmax(axis=1)) == [0] * 11 + [2] * 10
    assert 0 < answers[10, 1] < 0.05


def test_a_fold_that_would_train_on_one_class_is_refused():
    cases = Cases.of(np.eye(6), list("aaaaab"), None, is_regression=False)
    with pytest.raises(InputError, match="only the class 'a'"):
        cases.cross_validated(KNeighborsClassifier(1))


def test_the_linear_baseline_uses_text_and_numbers_with_gaps():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=200) * 1e6, "kind": rng.choice(list("abc"), 200)})
    y = X["size"] / 1e6 + 3 * (X.kind == "b") > 1
    X.iloc[:3] = None
    cases = Cases.of(X, y, None, is_regression=False)
    assert accuracy(cases, linear_answers(cases, is_signals=False)) > 0.92
