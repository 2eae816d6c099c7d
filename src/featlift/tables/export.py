"""`to_sql`: a fitted table model as a query."""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any

from featlift.errors import InputError, import_extra, listed, option, require
from featlift.losses.cox import Cox
from featlift.model.decision import Decision
from featlift.model.model import Model
from featlift.tables.block import TableBlock
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.sql.columns import SqlColumns
from featlift.tables.sql.engines import engine_for
from featlift.tables.sql.layers import Layer, Layers
from featlift.tables.sql.outputs import class_outputs, number_outputs
from featlift.tables.sql.text import Sql, number, short_sum
from featlift.training.outcomes import needs_log_link


def to_sql(
    model: Any,
    table: str | Sequence[str],
    dialect: str = "duckdb",
    *,
    keep: str | Sequence[str] = (),
    exposure: str | None = None,
    at: float | Sequence[float] = (),
) -> str:
    """Write a small or additive table model as a query that gives its predictions.

    Gaps, unseen categories, other spellings of a category and dates are read as `predict` reads them. It
    needs the ``sql`` extra.

    Parameters
    ----------
    model : estimator
        A table model that was fitted with `max_terms`, with `interactions`, or with no families but
        "columns" and "windows"; or a `ProximalSVC`.
    table : str or list of str
        The table or view that has the model's columns. Dots part a schema from a table, so give a name that
        holds one in a list.
    dialect : str, default="duckdb"
        One of SQLGlot's, such as "sqlite" or "postgres".
    keep : str or list of str, optional
        Columns to carry through, such as the table's key.
    exposure : str, optional
        For a loss with a log link, the column that multiplies the prediction.
    at : float or list of float, optional
        For survival, the times at which to give the chance of no event so far.

    Returns
    -------
    str
        A ``SELECT`` of ``prediction``, then ``probability_CLASS`` for each class or ``survival_TIME`` for
        each time, and then the columns that are kept.

    Examples
    --------
    >>> import sqlite3
    >>> import pandas as pd
    >>> import featlift
    >>> X = pd.DataFrame({"age": range(100)})
    >>> model = featlift.SupportFeatureClassifier(max_terms=1).fit(X, ["no"] * 60 + ["yes"] * 40)
    >>> database = sqlite3.connect(":memory:")
    >>> _ = pd.DataFrame({"age": [30, 80]}).to_sql("people", database)
    >>> pd.read_sql(featlift.to_sql(model, "people", "sqlite"), database).prediction.tolist()
    ['no', 'yes']
    """
    name = type(model).__name__
    is_ours = type(model).__module__.startswith("featlift.") or hasattr(model, "model_")
    require(is_ours, f"to_sql takes one of featlift's own estimators, not a {name}.")
    require(hasattr(model, "model_"), f"This {name} is not fitted yet. Call fit before exporting it.")
    return model_as_sql(model.model_, table, dialect, _as_list(keep), exposure, _as_list(at), Decision())


def model_as_sql(
    model: Any,
    table: str | Sequence[str],
    dialect: str,
    keep: list[str],
    exposure: str | None,
    at: list[float],
    decision: Decision,
) -> str:
    is_table = isinstance(model, Model) and isinstance(model.encoder, TableEncoder)
    require(
        is_table, "Only a model that predicts from a table can be written as SQL, and no model of signals."
    )
    require(not exposure or model.loss.takes_exposure, needs_log_link())
    require(not at or isinstance(model.loss, Cox), f"{option('at')} is for a model of survival.")
    are_times = all(isinstance(time, Real) and time >= 0 for time in at)
    require(are_times, f"{option('at')} takes numbers, none of them negative.")
    parts = table.split(".") if isinstance(table, str) else _as_list(table)
    require(parts and all(isinstance(part, str) and part for part in parts), f"{table!r} is no table's name.")
    dialect = _known(dialect)
    engine, layers = engine_for(dialect), Layers()
    scores = _scores(model, SqlColumns(model.encoder, layers, engine), layers)
    if model.classes is None:
        factor = exposure and layers.define(
            Layer.CELLS, exposure, engine.number(layers.cell(exposure), Column(exposure))
        )
        outputs = number_outputs(model, scores[0], factor or "", at)
    else:
        outputs = class_outputs(model.classes, scores, layers, decision)
    clashes = [name for name in keep if name in outputs]
    require(
        not clashes, f"{option('keep')} {listed(clashes)} would repeat a column of the output. Rename it."
    )
    outputs |= {
        name: layers.define(Layer.CELLS, f"kept {name}", layers.cell(name)) for name in map(str, keep)
    }
    translate = partial(_translated, written_in=engine.written_in, dialect=dialect)
    return layers.query(outputs, parts, translate, engine.subquery_end)


def _scores(model: Model, columns: SqlColumns, layers: Layers) -> list[Sql]:
    addends = [[f"CAST({number(bias)} AS DOUBLE)"] for bias in model.bias]
    for block in model.blocks:
        parts = block.sql(columns) if isinstance(block, TableBlock) else None
        if parts is None:
            raise InputError(
                "This model has kernels, boxes or projections, which are too many to write as SQL. "
                f"Fit it with {option('max_terms', 20)} for rules, "
                f"or with {option('interactions', 10)} for curves and pairs."
            )
        for own, more in zip(addends, parts, strict=True):
            own += more
    columns.finish()
    return [layers.define(Layer.SCORES, "total score", *short_sum(own)) for own in addends]


def _known(dialect: object) -> str:
    names = sorted(filter(None, (known.value for known in import_extra("sqlglot", "sql").Dialects)))
    name = str(dialect).lower().replace("postgresql", "postgres")
    require(name in names, f"There is no dialect {dialect!r}. The dialects are {', '.join(names)}.")
    return name


def _translated(expression: Sql, written_in: str, dialect: str) -> str:
    sqlglot = import_extra("sqlglot", "sql")
    tree = sqlglot.parse_one(expression, read=written_in)
    for extreme in tree.find_all(sqlglot.exp.Greatest, sqlglot.exp.Least):
        extreme.set("ignore_nulls", sqlglot.Dialect.get_or_raise(dialect).LEAST_GREATEST_IGNORES_NULLS)
    try:
        return tree.sql(dialect, copy=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
    except sqlglot.UnsupportedError as error:
        raise InputError(f"This model cannot be written in the dialect {dialect}: {error}") from None


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or not hasattr(given, "__iter__") else list(given)
