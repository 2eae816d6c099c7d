"""People's identifiers reach no model and no page, and real categories with many values stay inputs."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift import InputWarning, SupportFeatureClassifier
from featlift.evaluation.cases import Cases
from featlift.tables.schema.learning import learn_table

pytestmark = pytest.mark.filterwarnings("error::featlift.InputWarning")

RNG = np.random.default_rng(0)
THREE_EACH, SIX_EACH = np.arange(600) % 200, np.arange(600) % 100
UNEVEN = RNG.integers(0, 100, 600)
SYLLABLES = ["ba", "ce", "di", "fo", "gu", "ha", "je", "ki", "lo", "mu"]


def coded(values):
    return [f"Zq{value}" for value in values]


def with_noise(**columns):
    count = len(next(iter(columns.values())))
    return pd.DataFrame(columns).assign(noise=np.random.default_rng(1).normal(size=count))


@pytest.mark.parametrize(
    "columns",
    [
        {"patient": coded(THREE_EACH)},
        {"PatientID": 70_000 + THREE_EACH},
        {"subject": np.arange(600) % 20},
        {"encounter_id": UNEVEN},
        {"who": pd.Categorical(coded(THREE_EACH))},
        {"who": coded(SIX_EACH)},
        {"who": [f"Ann M{SYLLABLES[value // 10]}{SYLLABLES[value % 10]}" for value in UNEVEN]},
        {"who": coded(UNEVEN), "age": 20 + UNEVEN % 47},
        {"who": coded(np.repeat(np.arange(300), RNG.geometric(0.5, 300)))},
    ],
)
def test_people_are_left_out_and_become_the_groups(columns):
    X = with_noise(**columns)
    with pytest.warns(InputWarning, match=f"'{X.columns[0]}' marks the groups"):
        encoder, inputs, groups = learn_table(X)
    assert [column.is_left_out for column in encoder.columns] == [True, *[False] * len(columns)]
    assert np.isnan(inputs[:, 0]).all()
    np.testing.assert_array_equal(groups, pd.factorize(X.iloc[:, 0])[0])


@pytest.mark.parametrize(
    "columns",
    [
        {"postcode": coded(THREE_EACH)},
        {"store_id": UNEVEN},
        {"when": list(pd.period_range("2020-01", periods=60, freq="M").astype(str)) * 3},
        {"who category": coded(THREE_EACH)},
        {"plan": coded(RNG.integers(0, 200, 1400))},
        {"plan": coded(np.arange(2000) % 200)},
        {"plan": coded(RNG.zipf(1.3, 600))},
        {"code": np.arange(600) % 40, "name": coded(np.arange(600) % 40)},
        {"subject": coded(np.arange(600) % 6)},
        {"dose": np.arange(1, 101)},
        {"dose": np.repeat(np.arange(1, 101), 3), "patient_age": THREE_EACH[:300], "paid": THREE_EACH[:300]},
    ],
)
def test_real_categories_and_measures_are_kept(columns):
    encoder, _, groups = learn_table(with_noise(**columns))
    assert groups is None and not any(column.is_left_out for column in encoder.columns)


def test_a_sample_is_judged_by_the_rows_that_it_stands_for():
    sampled = coded(np.random.default_rng(2).integers(0, 400, 600))
    assert learn_table(with_noise(plan=sampled), share=0.05).groups is None
    with pytest.warns(InputWarning, match="marks the groups"):
        learn_table(with_noise(patient=coded(range(600))), share=0.05)


def test_the_only_column_is_what_the_table_is_about():
    X = pd.DataFrame({"plan": coded(THREE_EACH)})
    assert len(learn_table(X).encoder.columns[0].categories) == 200


@pytest.mark.parametrize("n_values", [99, 70])
def test_free_text_is_named_and_marks_no_groups(n_values):
    with pytest.warns(InputWarning, match="'note': free text"):
        assert (
            learn_table(with_noise(note=[f"was seen on day {day % n_values}" for day in range(99)])).groups
            is None
        )


def test_a_value_of_one_person_is_not_kept_though_it_has_many_rows():
    X = with_noise(job=np.where(SIX_EACH == 0, "Zq minister", np.where(SIX_EACH % 2, "cook", "clerk")))
    encoder, inputs, _ = learn_table(X, groups=SIX_EACH)
    assert encoder.columns[0].categories == ("clerk", "cook")
    np.testing.assert_array_equal(inputs, encoder.encode(X))


def test_no_name_reaches_the_model_or_the_page_and_no_skill_is_claimed(tmp_path):
    rng = np.random.default_rng(2)
    X = with_noise(patient=coded(THREE_EACH), height=rng.normal(size=200)[THREE_EACH])
    y = rng.random(200)[THREE_EACH] < 0.5
    with pytest.warns(InputWarning, match="identify people"):
        model = SupportFeatureClassifier().fit(X, y)
    featlift.report(model, X, y, tmp_path / "page.html", show_rows=True)
    assert b"Zq1" not in pickle.dumps(model)
    assert not re.search(r"\bZq\d+[< ]", (tmp_path / "page.html").read_text(encoding="utf-8"))
    np.testing.assert_array_equal(model.predict_proba(X.drop(columns="patient")), model.predict_proba(X))
    new_patients = X.assign(height=rng.normal(size=600))
    ungrouped = SupportFeatureClassifier().fit(X.drop(columns="patient"), y)
    assert model.decision_function(new_patients).std() < ungrouped.decision_function(new_patients).std() / 3
    assert Cases.of(SupportFeatureClassifier(), X, y).targets.groups.max() == 199
