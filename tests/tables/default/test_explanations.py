import re
from dataclasses import replace
from itertools import product
from math import factorial

import numpy as np
import pandas as pd
import pytest

from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor


def mean_score(model, background, fixed):
    """The mean over every combination of the columns' background values, with some columns fixed."""
    choices = [[fixed[j]] if j in fixed else background[:, j] for j in range(background.shape[1])]
    return model.scores_of_encoded(np.array(list(product(*choices)))).mean(axis=0)


def enumerated(model, background, row):
    count, values = len(row), np.zeros((len(row), len(model.bias)))
    for is_in in product([False, True], repeat=count):
        fixed = {j: row[j] for j in np.flatnonzero(is_in)}
        for j in set(range(count)) - set(fixed):
            share = factorial(len(fixed)) * factorial(count - len(fixed) - 1) / factorial(count)
            values[j] += share * (
                mean_score(model, background, fixed | {j: row[j]}) - mean_score(model, background, fixed)
            )
    return values


@pytest.mark.parametrize("family", ["windows", "kernels", "boxes"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_closed_forms_agree_with_enumeration(clinic, family, n_classes):
    X, y = clinic[0].iloc[:300, :4], clinic[1][:300]
    y = np.where(X.age < 35, "young", y) if n_classes == 3 else y
    model = SupportFeatureClassifier(families=[family]).fit(X, y).model_
    background = model.encoder.background[4::19]
    model = replace(model, encoder=replace(model.encoder, background=background))
    row = model.encoder.encode(X[X.glucose.isna()][:1])
    np.testing.assert_allclose(
        model.attributions(row).values[0], enumerated(model, background, row[0]), atol=2e-3
    )
    ages, points = np.array([30.0, 55.0, 80.0]), background[:3].copy()
    points[:, 0] = ages
    curve = sum(block.effects(points, model.encoder)[:, 0] for block in model.blocks)
    naive = np.array([mean_score(model, background, {0: age}) for age in ages])
    np.testing.assert_allclose(np.diff(curve, axis=0), np.diff(naive, axis=0), atol=2e-3)


def test_explanations_add_up(clinic, clinic_model):
    rows = clinic[0][:70]
    explanation = clinic_model.explain(rows)
    total = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(total, clinic_model.decision_function(rows), atol=1e-5)  # Kernels are float32.


def test_explanations_find_two_interacting_columns_among_noise():
    X = np.random.default_rng(0).normal(size=(1500, 12))
    model = SupportFeatureClassifier().fit(X, X[:, 3] * X[:, 8] > 0)
    sizes = np.abs(model.explain(X[:50]).values).mean(axis=0)[:12]
    assert min(sizes[[3, 8]]) > 5 * np.delete(sizes, [3, 8]).max()


def test_a_box_holds_the_rows_that_its_name_says():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (400, 3)), columns=list("abc"))
    model = SupportFeatureClassifier(families=["boxes"]).fit(X, X.a + X.b > 40)
    for name, feature in list(zip(model.get_feature_names_out(), model.transform(X).T, strict=True))[::97]:
        assert np.array_equal(X.eval(re.sub(r" #\d+$", "", name)), feature > 0), name


def test_effect_curves_follow_the_truth_and_show_gaps():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 6, 1200), "site": rng.choice(["a", "b"], 1200)})
    X.loc[::10, "dose"] = np.nan
    model = SupportFeatureRegressor().fit(X, np.sin(X.dose).fillna(3) + 2 * (X.site == "b"))
    curve = model.effect_curve("dose").effect
    assert np.isnan(curve.index[-1])
    assert np.std(curve - np.nan_to_num(np.sin(curve.index), nan=3)) < 0.05
    assert model.effect_curve("site").effect.loc[["a", "b"]].diff().iloc[1] == pytest.approx(2, abs=0.1)
    with pytest.raises(InputError, match="no column 'dosage'"):
        model.effect_curve("dosage")


def test_similar_rows_agree_where_it_matters(rings):
    X, y = rings(800, columns=8)
    found = SupportFeatureClassifier().fit(X, y).similar_rows(X[3], X, count=6)
    assert found.index[0] == 3 and found.distance.is_monotonic_increasing
    gaps = np.abs(X[found.index[1:]] - X[3]).mean(axis=0)
    assert gaps[:2].mean() < 0.5 * gaps[2:].mean()


def test_similar_rows_take_a_row_of_a_frame(clinic, clinic_model):
    assert clinic_model.similar_rows(clinic[0].iloc[11], clinic[0]).index[0] == 11
