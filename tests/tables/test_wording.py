"""Feature names say what a person would, and part the rows as the model does."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from featlift import SupportFeatureClassifier, SupportFeatures
from featlift.tables.rules.conditions import Condition
from featlift.tables.rules.words import rule_notes, rule_words
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder

AGE, FRONTAL, VISITS, COLOUR, SEEN = range(5)
ENCODER = TableEncoder(
    (
        *map(Column, ("age", "frontal", "visits")),
        Column("colour", "category", ("no", "pale pink", "missing", "red")),
        Column("seen", "date"),
    ),
    named=True,
    background=np.array([[20, 0, 0, 0, 1e4], [50, 0, 1, 1, 1.5e4], [80, 1, 4, 2, 2e4]]),
)
OLD = Condition(AGE, "above", (60,), fill=70)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ([Condition(AGE, "ramp", (59, 61))], "ramp of age (0 up to 59, 1 from 61)"),
        ([Condition(AGE, "ramp", (59, 61), True)], "ramp of age (1 up to 59, 0 from 61)"),
        ([Condition(AGE, "line", fill=50, saw_gaps=True)], "age with missing as 50"),
        ([Condition(FRONTAL, "above", (0,), True)], "frontal is 0"),
        ([Condition(FRONTAL, "above", (0,))], "frontal is 1"),
        ([Condition(VISITS, "above", (0,), True)], "visits is 0"),
        ([Condition(VISITS, "above", (0,))], "visits > 0"),
        ([OLD, Condition(AGE, "above", (20240115.25,), True)], "60 < age <= 20240115.25"),
        ([Condition(COLOUR, "among", (-1, 1))], "colour is 'pale pink' or missing"),
        ([Condition(COLOUR, "among", (0,), True)], "colour is other than no"),
        ([Condition(COLOUR, "among", (-1, 2, 3), True)], "colour is neither 'missing', red nor missing"),
        ([OLD, Condition(COLOUR, "among", (0, 3))], "age > 60 and (colour is no or red)"),
        (
            [replace(OLD, saw_gaps=True), Condition(SEEN, "missing", (), True)],
            "(age > 60 or missing) and seen is known",
        ),
        ([Condition(VISITS, "excess", (2,)), OLD], "excess of visits over 2, if age > 60"),
        ([Condition(SEEN, "above", (11,), part="hour")], "hour of seen is 12:00 to 23:59"),
        ([Condition(SEEN, "above", (2,), True, part="month")], "month of seen is January to March"),
        ([Condition(SEEN, "among", (5, 6), part="weekday")], "weekday of seen is Saturday or Sunday"),
    ],
)
def test_rules(rule, words):
    assert rule_words(tuple(rule), ENCODER) == words


def test_a_threshold_that_is_worded_as_a_value_says_what_becomes_of_other_values():
    notes = rule_notes([(Condition(place, "above", (0,), True),) for place in (FRONTAL, VISITS)], ENCODER)
    assert "A value of frontal above 0 counts as 1, and any other as 0." in notes
    assert "A value of visits below 0 counts as 0." in notes


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"day": rng.integers(20240101, 20240129, 400), "lat": rng.integers(0, 60, 400) / 1e5 + 52.229}
    )
    X = X.assign(frontal=rng.integers(0, 2, 400), cd=rng.choice(["no"] * 2 + ["yes"], 400))
    return X, (X.day > 20240115) * 2 + (X.lat > 52.2294) + X.frontal + (X.cd == "yes") > 2


@pytest.mark.parametrize("settings", [{"families": "boxes"}, {"max_terms": 6}])
def test_thresholds_have_the_digits_to_part_the_rows_as_the_model_does(table, settings):
    model = SupportFeatureClassifier(**settings).fit(*table)
    X, names = table[0], model.get_feature_names_out()[:150]
    assert not re.search(r"is not|other than|frontal [<>]", " ".join(names))
    steps = [
        (name, feature)
        for name, feature in zip(names, model.transform(X).T, strict=False)
        if "ramp" not in name
    ]
    assert len(steps) > 2
    for name, feature in steps:
        test = re.sub(r" is (\w+)", r" == \1", name.split(" #")[0])
        np.testing.assert_array_equal(X.eval(test, resolvers=[{"yes": "yes", "no": "no"}]), feature, name)


def test_windows_are_worded_as_ramps_between_ends_that_differ(table):
    names = SupportFeatureClassifier(families="windows").fit(*table).get_feature_names_out()
    ends = [
        re.fullmatch(r"ramp of \w+ \(0 up to (\S+), 1 from (\S+)\)", name)
        for name in names
        if " is " not in name
    ]
    assert len(ends) > 10 and all(float(end[1]) < float(end[2]) for end in ends)
    assert "frontal is 1" in names


def test_a_window_on_a_projection_far_from_zero_keeps_its_digits(table):
    X = table[0][["day"]]
    model = SupportFeatures(("clusters",)).fit(X, X.day.between(20240110, 20240120))
    for name, feature in zip(model.get_feature_names_out(), model.transform(X).T, strict=True):
        np.testing.assert_array_equal(X.eval(name.split(": ")[1]), feature > 0)
