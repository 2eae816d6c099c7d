"""An explanation names its score rightly, and its verdict is what `predict` says."""

import numpy as np
import pandas as pd
import pytest

from featlift.model.explanation_text import reason_lines

X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["dose", "age"])


def test_under_a_log_link_the_verdict_is_the_amount_and_not_its_log(outcome):
    model, y = outcome("poisson", X.dose, max_terms=2)
    explanation, predicted = model.fit(X, y).explain(X[:1]), model.predict(X[:1])[0]
    assert float(explanation.verdict(0)) == pytest.approx(predicted, rel=1e-5)
    *_, total, answer = reason_lines(explanation, 0, 5)
    assert total.endswith("the log of the expected value")
    assert float(answer.split()[0]) == pytest.approx(predicted, rel=1e-3)


def test_survival_speaks_of_hazard_ratios(outcome):
    model, y = outcome("survival", X.dose, max_terms=2)
    explanation = model.fit(X, y).explain(X[:1])
    size = float(explanation.verdict(0).removeprefix("a hazard ratio of "))
    assert size == pytest.approx(np.exp(model.predict(X[:1])[0]), rel=0.01)
    assert reason_lines(explanation, 0, 5)[-1].endswith("the log hazard ratio")


@pytest.mark.parametrize("max_terms", [None, 2])
def test_an_answer_at_the_floor_is_plainly_zero(outcome, max_terms):
    model, y = outcome("squared", 3 + 2 * X.dose + 2 * X.age, max_terms=max_terms)
    explanation = model.fit(X, 1000 * y.clip(0)).explain(rows := 4 * X)
    assert {explanation.verdict(row) for row in np.flatnonzero(model.predict(rows) == 0)} == {"0"}
