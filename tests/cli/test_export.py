import duckdb
import pandas as pd


def test_the_query_gives_what_predict_does(run, saved):
    run("fit", saved.data, "--target", "state", "--drop", "id", "--max-terms", 4, "-o", "small")
    query = run("export", "small", "--table", "visits", "--keep", "id").out
    database = duckdb.connect()
    database.read_csv(str(saved.data)).create("visits")
    predicted = run("predict", "small", saved.data, "--keep", "id").frame()
    pd.testing.assert_frame_equal(database.sql(query).df(), predicted, check_dtype=False)


def test_the_default_model_is_refused_with_the_options_that_would_do(run, saved):
    assert "--max-terms 20" in run("export", saved.model, "--table", "visits", status=2).err
