import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pytest

import featlift


@pytest.fixture(params=["duckdb", "sqlite"])
def dialect(request):
    return request.param


@pytest.fixture
def query(dialect):
    """Put a frame in a database, and run a model's SQL on it."""

    def query(model, X, table="cases", **settings):
        text = featlift.to_sql(model, table, dialect, **settings)
        if dialect == "duckdb":
            with duckdb.connect() as database:
                database.execute("SET TimeZone = 'Asia/Tokyo'")
                return database.register(table, X).sql(text).df()
        with closing(sqlite3.connect(":memory:")) as database:
            X.to_sql(table, database, index=False)
            return pd.read_sql(text, database)

    return query
