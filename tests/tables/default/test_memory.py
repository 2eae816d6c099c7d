"""A fit stays inside its memory budget, for any number of classes and any order of the rows."""

import re
import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from featlift import InputError, SupportFeatureClassifier
from featlift.tables.streaming.sample import take_sample
from featlift.tables.streaming.sources import LocalSource


def clouds(n_rows, n_columns, n_classes, is_sorted=True, block=5000):
    """A function that yields the blocks of a table with a cloud of rows for each class."""
    centres = 2 * np.random.default_rng(0).normal(size=(n_classes, n_columns))

    def blocks():
        for start in range(0, n_rows, block):
            rows = np.arange(start, min(start + block, n_rows))
            y = rows * n_classes // n_rows if is_sorted else rows % n_classes
            yield centres[y] + np.random.default_rng(start + 1).normal(size=(len(y), n_columns)), y

    return blocks


@pytest.fixture(scope="module")
def compiled_loops():
    """Compiling takes memory that is no part of a fit."""
    SupportFeatureClassifier(memory="43MB").fit_blocks(clouds(6000, 4, 3))


@pytest.mark.usefixtures("compiled_loops")
@pytest.mark.parametrize(
    ("shape", "is_sorted", "megabytes"),
    [((60_000, 10, 300), True, 200), ((30_000, 10, 30), False, 80), ((300_000, 30, 2), True, 60)],
)
def test_the_peak_stays_inside_the_budget_however_many_cores_there_are(shape, is_sorted, megabytes):
    model = SupportFeatureClassifier(memory=f"{megabytes}MB")
    tracemalloc.start()
    try:
        with threadpool_limits(8):
            model.fit_blocks(clouds(*shape, is_sorted))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.8e6 * megabytes  # The allocator needs the rest.
    assert len(model.classes_) == shape[2]
    assert model.score(*next(clouds(*shape, is_sorted=False)())) > 0.6


@pytest.mark.parametrize("is_sorted", [True, False])
def test_the_sample_s_size_follows_all_the_classes_however_the_rows_are_cut(is_sorted):
    def sample(block):
        source = LocalSource.of_blocks(clouds(20_000, 1, 200, is_sorted, block))
        return take_sample(source, lambda n_classes: 150_000 // n_classes, True, 0).joined()

    whole = sample(20_000)
    assert len(whole) == 750 and np.bincount(whole.labels).min() >= 3
    np.testing.assert_array_equal(sample(333).numbers, whole.numbers)


def test_a_budget_too_small_for_the_classes_names_the_same_figure_in_any_order():
    needs = set()
    for is_sorted in (True, False):
        with pytest.raises(InputError, match="fewer columns or classes") as refusal:
            SupportFeatureClassifier(memory="60MB").fit_blocks(clouds(20_000, 4, 300, is_sorted, block=500))
        needs.add(re.search(r"at least (\d+) MB", str(refusal.value))[1])
    assert len(needs) == 1


def test_a_small_model_takes_more_rows_of_many_classes_than_it_searches():
    model = SupportFeatureClassifier(1, families=["columns"]).fit_blocks(clouds(4200, 2, 100))
    assert len(model.describe()) == 1
