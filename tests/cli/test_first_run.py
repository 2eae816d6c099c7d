"""A first fit has other processes compile its trees."""

import subprocess
import sys

import numpy as np
import pytest

import featlift
from featlift import jit, parallel
from featlift.cli import first_run

COMPARE_VERSIONS = """
import numpy as np, featlift
from featlift.tables.families.trees import bitsliced, boosting, conditions, warm_up
loops = boosting.boost, bitsliced.add_values, bitsliced.find_leaves, conditions.met_shares
for job in warm_up.JOBS.values():
    job()
print([len(loop.signatures) for loop in loops])
X = np.random.default_rng(0).normal(size=(2000, 3))
featlift.SupportFeatureClassifier().fit(X, X[:, 0] > X[:, 1] ** 2).summary()
print([len(loop.signatures) for loop in loops])
"""


def test_the_helpers_compile_the_very_versions_that_a_fit_needs():
    printed = subprocess.check_output([sys.executable, "-c", COMPARE_VERSIONS], text=True)
    assert printed.splitlines() == ["[1, 1, 1, 1]"] * 2


@pytest.fixture
def helpers(monkeypatch):
    """Those that a command starts, on two threads and as if nothing had been compiled."""
    started = []

    def start(*arguments, **settings):
        started.append(subprocess.Popen(*arguments, **settings))
        return started[-1]

    monkeypatch.setattr(jit, "is_yet_to_be_kept", lambda _: True)
    monkeypatch.setattr(parallel, "thread_count", lambda: 2)
    monkeypatch.setattr(first_run, "Popen", start)
    return started


def test_a_first_fit_gives_the_same_model(run, saved, visits, helpers):
    assert "only the first fit" in run("fit", saved.data, "--target", "state", "-o", "model").err
    assert [helper.returncode for helper in helpers] == [0, 0]
    rows = visits.drop(columns=["id", "state"])
    np.testing.assert_allclose(
        featlift.load("model").predict_proba(rows), saved.estimator.predict_proba(rows)
    )


def test_no_helper_outlives_a_command_that_fails(run, saved, helpers):
    run("fit", saved.data, "--target", "absent", "-o", "model", status=2)
    assert len(helpers) == 2 and all(helper.returncode is not None for helper in helpers)


def test_a_model_without_trees_starts_none(run, saved, helpers):
    run("fit", saved.data, "--target", "state", "--interactions", "0", "-o", "model")
    assert not helpers
