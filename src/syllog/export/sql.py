"""A rule set as one SQL query, or as native column expressions on a Spark DataFrame."""

from collections.abc import Sequence
from typing import Any

from syllog.errors import SyllogError, did_you_mean
from syllog.export.sql_cells import ExportSql
from syllog.export.sql_dialects import SPELLINGS, PortableSql
from syllog.files import free_names
from syllog.rules import PREFIX, Lowered, RuleSet, Sql, Step, aliased, lower_rules, with_steps

TESTED = ("duckdb", "postgres", "spark", "sqlite", "mysql")
DIALECTS = (*TESTED, "tsql", "oracle", "bigquery", "snowflake", "redshift", "databricks")
MAX_STEPS = 300  # Past this, engines take minutes to plan the query, or refuse it.
MAX_MYSQL_STEPS = 60  # Each step is a table, and MySQL joins at most 61.
MAX_VALUES = 1_600  # PostgreSQL selects at most 1,664 columns, and SQLite 2,000.

_ALIASES = {"postgresql": "postgres"}
# The word with which a dialect leaves columns out of `SELECT *`.
_DROPS_COLUMNS = dict.fromkeys(("duckdb", "snowflake", "redshift"), "EXCLUDE")
_DROPS_COLUMNS |= dict.fromkeys(("spark", "bigquery"), "EXCEPT")


def to_sql(rules: RuleSet, table: str | Sequence[str] = "data", dialect: str = "duckdb") -> str:
    """One query that gives the table's columns, then `prediction` and each `p_<class>`.

    Parameters
    ----------
    rules
        The rule set, such as a fitted estimator's `rules_`.
    table
        The name of the table, with dots between its parts, or else a list of the parts.
    dialect
        "duckdb", "postgres", "spark", "sqlite" or "mysql". A query for "tsql", "oracle",
        "bigquery", "snowflake", "redshift" or "databricks" is marked as never executed.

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
    if dialect not in DIALECTS:
        hint = did_you_mean(dialect, DIALECTS) or f"; use one of {', '.join(DIALECTS)}"
        raise SyllogError(f"syllog writes no SQL of the dialect {dialect!r}{hint}")
    model, base = lower_rules(rules), "spark" if dialect == "databricks" else dialect
    # With the alias, SQLite reports a column that is absent instead of taking its name for text.
    alias = None if base in _DROPS_COLUMNS else "data"
    sql = (PortableSql if base in SPELLINGS else ExportSql)(base, alias)
    source = ".".join(map(sql.name, table.split(".") if isinstance(table, str) else table))
    steps, texts = _spell(model, sql, list(model.inputs))
    outputs = dict(zip(map(sql.name, model.outputs), texts, strict=True))
    if dialect == "sqlite":
        return _with_subqueries(source, steps, outputs)
    query = (_with_tables if base in _DROPS_COLUMNS else _with_joins)(source, steps, outputs, base)
    if dialect in TESTED:
        return query
    return (
        f"-- Not executed on {dialect} by syllog's tests: compare it with syllog predict.\n{query}"
    )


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
    if len(steps) > (most := MAX_MYSQL_STEPS if sql.dialect == "mysql" else MAX_STEPS):
        raise SyllogError(
            f"these rules build on one another in {len(steps):,} steps, and a SQL query has at "
            f"most {most}; export to Python or ONNX"
        )
    if sql.dialect in ("postgres", "sqlite") and len(texts) + sum(map(len, steps)) > MAX_VALUES:
        raise SyllogError(
            f"a {sql.dialect} query has at most {MAX_VALUES:,} columns, and these rules need more "
            "for their inputs, heads and classes; export to duckdb, Python or ONNX"
        )
    return steps, texts if len(texts) > 1 else [f"CAST({texts[0]} AS {sql.double})"]


def _with_tables(source: str, steps: list[Step], outputs: Step, dialect: str) -> str:
    """The query as a WITH clause, for dialects that can leave the steps' columns out of `*`."""
    clause, last = with_steps(source, steps)
    helpers = ", ".join(name for step in steps for name in step)
    dropped = f" {_DROPS_COLUMNS[dialect]} ({helpers})" if steps else ""
    return f"{clause}SELECT *{dropped},\n    {aliased(outputs)}\nFROM {last}"


def _with_joins(source: str, steps: list[Step], outputs: Step, dialect: str) -> str:
    """The query with a lateral join for each step.

    OFFSET keeps PostgreSQL from copying a step's expressions into each place that uses them.
    """
    end = {"postgres": "\n  OFFSET 0", "oracle": "\n  FROM dual"}.get(dialect, "")
    join = "CROSS APPLY" if dialect in ("tsql", "oracle") else "CROSS JOIN LATERAL"
    named = "" if dialect == "oracle" else "AS "  # Oracle has no AS before a table's alias.
    joins = "".join(
        f"\n{join} (\n  SELECT\n    {aliased(step)}{end}\n) {named}{PREFIX}step_{number}"
        for number, step in enumerate(steps, 1)
    )
    return f"SELECT data.*,\n    {aliased(outputs)}\nFROM {source} {named}data{joins}"


def _with_subqueries(source: str, steps: list[Step], outputs: Step) -> str:
    """The query for SQLite, in which each output is a subquery that repeats the steps.

    SQLite can neither leave columns out of `*` nor join laterally.
    """
    clause, last = with_steps("", steps, fence="\n  LIMIT 1 OFFSET 0")
    if steps:
        outputs = {name: f"({clause}SELECT {text} FROM {last})" for name, text in outputs.items()}
    return f"SELECT data.*,\n    {aliased(outputs)}\nFROM {source} AS data"
