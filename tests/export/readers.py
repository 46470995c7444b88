"""Comparing the two readers of Parquet: DuckDB's for large fits, and Arrow's for all else."""

from syllog import read_table
from syllog.learn.large.engines import open_engine
from syllog.tables import Categories, as_table, from_micros


def values_of(data):
    if isinstance(data, Categories):
        return [data.levels[code] if code >= 0 else None for code in data.codes]
    plain = from_micros if data.is_date else float
    return [None if x != x else plain(x) for x in data.values.tolist()]


def assert_read_alike(path):
    """The columns, on whose names, order and values both readers agree."""
    with open_engine(path) as engine:
        tables = [as_table(read_table(path)), engine.sample("2", seed=0)[0]]
        arrow, duck = ([(x, values_of(table[x])) for x in table.names] for table in tables)
    assert arrow == duck
    return dict(arrow)
