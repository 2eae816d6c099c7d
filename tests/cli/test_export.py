import duckdb
import pandas as pd
import pytest


def test_the_query_gives_what_predict_does(run, saved):
    run("fit", saved.data, "--target", "state", "--drop", "id", "--max-terms", 4, "-o", "small")
    query = run("export", "small", "--table", "visits", "--keep", "id").out
    database = duckdb.connect()
    database.read_csv(str(saved.data)).create("visits")
    predicted = run("predict", "small", saved.data, "--keep", "id").frame()
    pd.testing.assert_frame_equal(database.sql(query).df(), predicted, check_dtype=False)


def test_the_default_model_is_refused_with_the_options_that_would_do(run, saved):
    assert "--max-terms 20" in run("export", saved.model, "--table", "visits", status=2).err


@pytest.mark.parametrize(
    "options",
    [
        "--target state --positive ill --threshold 0.999",
        "--target region --positive south --threshold 0.2",
        "--target visits --exposure glucose",
    ],
)
def test_the_query_has_the_threshold_and_the_exposure_that_the_model_remembers(run, visits, options):
    visits.assign(visits=visits.glucose // 20).to_csv("a.csv", index=False)
    run("fit", "a.csv", *options.split(), "--max-terms", 4, "-o", "small")
    database = duckdb.connect()
    database.read_csv("a.csv").create("visits")
    found = database.sql(run("export", "small", "--table", "visits").out).df()
    pd.testing.assert_frame_equal(found, run("predict", "small", "a.csv").frame(), check_dtype=False)
