"""Rows stay with their labels, groups and weights on Dask, whatever graph made them."""

import os
import warnings

import dask
import dask.array as arrays
import dask.dataframe as frames
import numpy as np
import pandas as pd
import pytest
from dask import distributed

from featlift import InputError, InputWarning, ProximalSVC, SupportFeatureClassifier, SupportFeatureRegressor
from featlift.tables.streaming.dask_source import DaskSource

COUNT = 3000
SITES = pd.DataFrame({"site": range(40), "beds": range(40)})


def merged(table):
    return table.merge(frames.from_pandas(SITES, npartitions=3), on="site", broadcast=False)


def filtered(table):
    return table[table.id % 7 > 0].reset_index(drop=True)


GRAPHS = {
    "read_parquet": lambda table: table,
    "merge": merged,
    "shuffle": lambda table: table.shuffle("site", ignore_index=True),
    "set_index": lambda table: table.set_index("site"),
    "filtered merge": lambda table: filtered(merged(table)),
}


@pytest.fixture(scope="module")
def visits():
    """Each row's label, group and weight can be told from its id."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": rng.permutation(COUNT), "site": rng.integers(40, size=COUNT)})
    frame = frame.assign(a=rng.normal(size=COUNT), b=rng.normal(size=COUNT), key=frame.id)
    return frame.assign(label=-frame.id, group=frame.id // 2, weight=frame.id + 1.0, high=frame.a > 0)


@pytest.fixture(scope="module")
def table(visits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    frames.from_pandas(visits, npartitions=6).to_parquet(folder, compute_kwargs={"scheduler": "sync"})
    return frames.read_parquet(folder)


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 2, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster:
        yield cluster


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    if request.param == "threads":
        with dask.config.set(scheduler="threads", num_workers=4):
            yield
    else:
        with distributed.Client(request.getfixturevalue("cluster")):
            yield


def one_pass(source):
    """All the rows, as a fit would read them."""
    parts = source.reduce(lambda part: [part], lambda first, second: first + second)
    vectors = ("labels", "groups", "weights", "numbers")
    return pd.concat(part.table.assign(**{name: getattr(part, name) for name in vectors}) for part in parts)


@pytest.mark.parametrize("graph", GRAPHS)
def test_each_pass_gives_every_row_its_own_label_group_weight_and_number(table, scheduler, graph):
    table = GRAPHS[graph](table)
    source = DaskSource.of(table[["id", "a"]], table.label + 0, table.group, table.weight.astype("float32"))
    rows, again = one_pass(source), one_pass(source)
    assert len(rows) == rows.id.nunique() == source.n_rows > 2500
    assert (rows.labels == -rows.id).all()
    assert (rows.groups == rows.id // 2).all()
    assert (rows.weights == rows.id + 1).all()
    assert rows.id.tolist() == again.id.tolist()
    assert rows.numbers.tolist() == list(range(len(rows)))


def test_a_fit_on_a_merged_table_is_the_fit_on_one_machine(visits, table, scheduler):
    table, model = merged(table), SupportFeatureClassifier(families=["kernels"])
    lazy = model.fit(table[["a", "b"]], table.high, table.weight).decision_function(visits[["a", "b"]])
    whole = model.fit(visits[["a", "b"]], visits.high, visits.weight).decision_function(visits[["a", "b"]])
    np.testing.assert_allclose(lazy, whole, atol=1e-3)


MATCHABLE = {
    "in memory": lambda table: (table, table.label.compute().to_numpy()),
    "other partitions": lambda table: (table, table.label.repartition(npartitions=4)),
    "an array of a fused read": lambda table: (table, table.label.values),
    "in memory, by a unique index": lambda table: (table.set_index("key"), -np.arange(COUNT)),
    "persisted": lambda table: (kept := merged(table).persist(), kept.label.compute()),
}


@pytest.mark.parametrize("case", MATCHABLE)
def test_labels_from_elsewhere_are_matched_where_the_order_is_fixed(table, case):
    table, y = MATCHABLE[case](table)
    rows = one_pass(DaskSource.of(table[["id"]], y, None, 2.0))
    assert len(rows) == COUNT and (rows.labels == -rows.id).all()


@pytest.mark.parametrize("graph", ["merge", "shuffle", "set_index"])
def test_labels_that_cannot_be_matched_are_refused(visits, table, scheduler, graph):
    table = GRAPHS[graph](table)
    X, y = table[["a", "b"]], table.high
    for model, arguments in [
        (SupportFeatureClassifier(), (X, visits.high)),
        (SupportFeatureClassifier(), (X.values, y.values)),
        (SupportFeatureClassifier(), (visits[["a", "b"]], y)),
        (SupportFeatureClassifier(), (visits[["a", "b"]], visits.high, table.weight)),
        (ProximalSVC(), (X, visits.high)),
    ]:
        with pytest.raises(InputError, match=r"cannot be matched.*persist"):
            model.fit(*arguments)


def test_labels_whose_index_shows_another_order_are_refused(table):
    with pytest.raises(InputError, match="rows of y cannot be matched"):
        SupportFeatureClassifier().fit(table[["a"]], table.high.map_partitions(lambda part: part[::-1]))


def test_lazy_predictions_line_up_or_warn(visits, table):
    model = SupportFeatureRegressor(families=["columns"]).fit(visits[["a"]], visits.a)
    for fixed in (table, merged(table).persist()):
        with warnings.catch_warnings(action="error", category=InputWarning):
            guesses = model.predict(fixed[["a"]]).compute()
        np.testing.assert_allclose(guesses, fixed.a.compute(), atol=0.01)
    with pytest.warns(InputWarning, match="map_partitions"):
        model.predict(merged(table)[["a"]])


def test_dask_arrays_in_any_chunks(rings):
    X, y = rings(900)
    table = arrays.from_array(X, chunks=(250, 3))
    model = SupportFeatureClassifier().fit(table, arrays.from_array(y, chunks=400))
    assert np.array_equal(model.predict(table).compute(), SupportFeatureClassifier().fit(X, y).predict(X))


def test_a_partition_or_a_block_of_zero_weights_counts_for_nothing(rings):
    X, y = rings(12_000)
    weights = np.repeat([0, 1, 0, 1], 3000)
    wrong, model = np.where(weights, y, 1 - y), SupportFeatureClassifier(families=["kernels"], memory="44MB")
    lazy = [arrays.from_array(given, chunks=3000) for given in (X, wrong, weights)]
    assert model.fit(*lazy).score(X, y) > 0.85
    blocks = [(X[rows], wrong[rows], None, weights[rows]) for rows in np.split(np.arange(len(X)), 4)]
    assert model.fit_blocks(blocks).score(X, y) > 0.85
    with pytest.raises(InputError, match="Every sample weight is zero"):
        model.fit_blocks(blocks[::2])


def test_a_cluster_that_loses_a_worker_gives_the_single_machine_result(rings, cluster, tmp_path):
    X, y = rings(24_000)
    X, model = pd.DataFrame(X), SupportFeatureClassifier(families=["kernels", "boxes"], memory="47MB")

    def die_on_third_read(frame):
        """That is the pass that sums, after those that count and sample. Workers cannot import a test."""
        if frame.index[0] == 12_000:
            reads = len(list(tmp_path.iterdir()))
            (tmp_path / str(reads)).touch()
            if reads == 2:
                os._exit(1)
        return frame

    table = frames.from_pandas(X, npartitions=6)
    fragile = table.map_partitions(die_on_third_read, meta=X[:0])
    with distributed.Client(cluster) as client:
        model.fit(fragile, frames.from_pandas(pd.Series(y), npartitions=6))
        guesses = model.predict_proba(table).compute()
        client.wait_for_workers(2)
    assert len(list(tmp_path.iterdir())) >= 4
    np.testing.assert_allclose(guesses, model.fit(X, y).predict_proba(X), atol=1e-3)
