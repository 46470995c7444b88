"""A rule set as one SQL query, or as native column expressions on a Spark DataFrame."""

from collections.abc import Sequence
from typing import Any

import sqlglot
from sqlglot.errors import ErrorLevel, SqlglotError

from syllog.errors import SyllogError, did_you_mean
from syllog.export.sql_cells import ExportSql, PortableSql
from syllog.files import free_names
from syllog.rules import PREFIX, Lowered, RuleSet, Sql, Step, aliased, lower_rules, with_steps

TESTED = ("duckdb", "postgres", "spark", "sqlite")
MAX_STEPS = 300  # Past this, engines take minutes to plan the query, or refuse it.
MAX_VALUES = 1_600  # PostgreSQL selects at most 1,664 columns, and SQLite 2,000.

_ALIASES = {"postgresql": "postgres"}
_DROPS_COLUMNS = {"duckdb", "spark", "bigquery", "clickhouse", "databricks", "snowflake"}


def to_sql(rules: RuleSet, table: str | Sequence[str] = "data", dialect: str = "duckdb") -> str:
    """One query that gives the table's columns, then `prediction` and each `p_<class>`.

    Parameters
    ----------
    rules
        The rule set, such as a fitted estimator's `rules_`.
    table
        The name of the table, with dots between its parts, or else a list of the parts.
    dialect
        "duckdb", "postgres", "spark" or "sqlite". Any other dialect of sqlglot is translated, and
        marked as never executed.

    Examples
    --------
    >>> import duckdb
    >>> from syllog import RuleSet
    >>> rules = RuleSet.parse("+2 to price if rooms > 3")
    >>> database = duckdb.connect().execute("CREATE TABLE houses AS SELECT 4 AS rooms")
    >>> database.sql(to_sql(rules, "houses")).fetchall()
    [(4, 2.0)]
    """
    dialect = _ALIASES.get(dialect.lower(), dialect.lower())
    known = [each.value for each in sqlglot.Dialects if each.value]
    if dialect not in known:
        hint = did_you_mean(dialect, known) or f"; use one of {', '.join(TESTED)}"
        raise SyllogError(f"there is no SQL dialect {dialect!r}{hint}")
    model = lower_rules(rules)
    # With the alias, SQLite reports a column that is absent instead of taking its name for text.
    alias = None if dialect in _DROPS_COLUMNS else "data"
    sql = ExportSql(dialect, alias) if dialect in TESTED else PortableSql(dialect, alias)
    source = ".".join(map(sql.name, table.split(".") if isinstance(table, str) else table))
    steps, texts = _spell(model, sql, list(model.inputs))
    outputs = dict(zip(map(sql.name, model.outputs), texts, strict=True))
    if dialect == "sqlite":
        return _with_subqueries(source, steps, outputs)
    shape = _with_tables if dialect in _DROPS_COLUMNS else _with_joins
    query = shape(source, steps, outputs, sql.dialect)
    return query if dialect in TESTED else _translate(query, dialect)


def to_spark(rules: RuleSet, frame: Any) -> Any:
    """A Spark DataFrame with `prediction` and each `p_<class>` added, with no Python UDF.

    Parameters
    ----------
    rules
        The rule set, such as a fitted estimator's `rules_`.
    frame
        A Spark DataFrame with the columns that the rules read.
    """
    from pyspark.sql.functions import expr

    model = lower_rules(rules)
    steps, texts = _spell(model, ExportSql("spark"), frame.columns)
    outputs = dict(zip(free_names(list(model.outputs), frame.columns), texts, strict=True))
    for step in [*steps, outputs]:
        frame = frame.select("*", *(expr(text).alias(name) for name, text in step.items()))
    return frame.drop(*(name for step in steps for name in step))


def _spell(model: Lowered, sql: Sql, taken: Sequence[str]) -> tuple[list[Step], list[str]]:
    spelled: dict[str, str] = {}
    for name in model.inputs if sql.dialect != "postgres" else ():
        if (other := spelled.setdefault(name.lower(), name)) != name:
            raise SyllogError(f"SQL takes the columns {other!r} and {name!r} for one; rename one")
    steps, texts = sql.spell(list(model.outputs.values()), taken)
    if len(steps) > MAX_STEPS:
        raise SyllogError(
            f"these rules build on one another in {len(steps):,} steps, and a SQL query has at "
            f"most {MAX_STEPS}; export to Python or ONNX"
        )
    if sql.dialect in ("postgres", "sqlite") and len(texts) + sum(map(len, steps)) > MAX_VALUES:
        raise SyllogError(
            f"a {sql.dialect} query has at most {MAX_VALUES:,} columns, and these rules need more "
            "for their inputs, heads and classes; export to duckdb, Python or ONNX"
        )
    return steps, texts if len(texts) > 1 else [f"CAST({texts[0]} AS {sql.double})"]


def _with_tables(source: str, steps: list[Step], outputs: Step, dialect: str) -> str:
    clause, last = with_steps(source, steps)
    helpers = ", ".join(name for step in steps for name in step)
    dropped = f" {'EXCEPT' if dialect == 'spark' else 'EXCLUDE'} ({helpers})" if steps else ""
    return f"{clause}SELECT *{dropped},\n    {aliased(outputs)}\nFROM {last}"


def _with_joins(source: str, steps: list[Step], outputs: Step, dialect: str) -> str:
    """OFFSET keeps PostgreSQL from copying a step's expressions into each place that uses them."""
    fence = "\n  OFFSET 0" if dialect == "postgres" else ""
    joins = "".join(
        f"\nCROSS JOIN LATERAL (\n  SELECT\n    {aliased(step)}{fence}\n) AS {PREFIX}step_{number}"
        for number, step in enumerate(steps, 1)
    )
    return f"SELECT data.*,\n    {aliased(outputs)}\nFROM {source} AS data{joins}"


def _with_subqueries(source: str, steps: list[Step], outputs: Step) -> str:
    """SQLite can neither drop columns from * nor join laterally, so each output has the steps."""
    clause, last = with_steps("", steps, fence="\n  LIMIT 1 OFFSET 0")
    if steps:
        outputs = {name: f"({clause}SELECT {text} FROM {last})" for name, text in outputs.items()}
    return f"SELECT data.*,\n    {aliased(outputs)}\nFROM {source} AS data"


def _translate(query: str, dialect: str) -> str:
    try:
        (text,) = sqlglot.transpile(
            query, "duckdb", dialect, pretty=True, unsupported_level=ErrorLevel.RAISE
        )
    except SqlglotError as error:
        reason = str(error).splitlines()[0]
        raise SyllogError(f"cannot write these rules for {dialect}: {reason}") from error
    return (
        f"-- Not executed on {dialect} by syllog's tests: compare it with syllog predict.\n{text}"
    )
