"""The report's figures on columns: effects, results by group, and drift."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.explain.decisions import quietly
from syllog.explain.row_search import Reads, value_at
from syllog.report.sample import Sample
from syllog.rules import Predicate
from syllog.rules.literals import escape, format_value
from syllog.rules.matrices import bounds_matrix
from syllog.rules.plan import Plan
from syllog.tables import Categories, Column, Numbers, Table, Value, as_column, conform, describe
from syllog.tables.values import Data

EFFECT_ROWS = 2000
MAX_GROUPS = 20
FEW_NUMBERS = 10

Codes = NDArray[Any]


def plain(value: Value | None) -> str:
    """A value for a table's cell, where text needs no quotes."""
    if isinstance(value, float):
        return f"{value:.6g}"
    return (
        "(missing)"
        if value is None
        else escape(value)
        if isinstance(value, str)
        else format_value(value)
    )


def column_rows(sample: Sample) -> list[dict[str, Any]]:
    """Each column that the scores depend on, most important first, with the effect of its bands.

    A band's effect is how far the mean score moves when every row is given a value in it. The
    importance is how far a row's own value moves its score, on average.
    """
    reads, n_rows = Reads(sample.rules, sample.table), len(sample.truth)
    rows = np.random.default_rng(0).permutation(n_rows)[:EFFECT_ROWS]
    weight, found = sample.weight[rows], []
    for name in reads.tests:
        labels, band_of, examples = _bands_of_rules(reads, name)
        shares = np.bincount(band_of, sample.weight, len(labels)) / sample.weight.sum()
        with quietly():
            tables = (_with(sample.table.take(rows), name, example) for example in examples)
            scores = sample.contrast(np.array([sample.rules.scores(table) for table in tables]))
        usual = np.tensordot(shares, scores, 1)
        moves = np.abs(sample.contrast(sample.scores[rows]) - usual).max(axis=1)
        effects = np.average(scores - usual, axis=1, weights=weight)
        bands = [
            {
                "label": label,
                "share": shares[at],
                "outcome": sample.mean(sample.outcome, band_of == at),
                "effect": effects[at].max(),
                "place": int(effects[at].argmax()),
            }
            for at, label in enumerate(labels)
        ]
        if isinstance(examples[0], Categories):  # They have no order of their own to show.
            bands[:-1] = sorted(bands[:-1], key=lambda band: -band["effect"])
        found.append(
            {"name": name, "importance": np.average(moves, weights=weight), "bands": bands}
        )
    return sorted(found, key=lambda column: -column["importance"])


def group_rows(sample: Sample, groups: Data) -> Iterator[dict[str, Any]]:
    labels, assign = _bands(groups, 5)
    group_of = assign(groups)
    for at in np.unique(group_of):
        rows = group_of == at
        row = {
            "label": labels[at],
            "count": int(rows.sum()),
            "outcome": sample.mean(sample.outcome, rows),
            "expected": sample.mean(sample.expected, rows),
        }
        if sample.n_classes == 2:
            chosen = sample.decision == sample.focus
            row["chosen"] = sample.mean(chosen, rows)
            row["caught"] = sample.mean(chosen, rows & (sample.outcome == 1))
            row["false_alarms"] = sample.mean(chosen, rows & (sample.outcome == 0))
            row["auc"] = sample.auc(sample.focus, rows)
        elif not sample.n_classes:
            row["error"] = sample.mean(np.abs(sample.outcome - sample.expected), rows)
        yield row


def drift(sample: Sample, other: Table) -> dict[str, Any]:
    """How the columns, the predictions and the rules' firing differ in a second table."""
    if not other.n_rows:
        raise SyllogError("the table to compare with has no rows; give it some")
    rules, table = sample.rules, sample.table
    ours, theirs = Reads(rules, table), Reads(rules, other)
    predicted = rules.predict(other)
    with quietly():
        fired = rules.activations(other).mean(axis=0)
        if sample.n_classes == 2:
            pair = sample.expected.round(4), rules.predict_proba(other)[:, sample.focus].round(4)
        else:
            pair = rules.predict(table), predicted
    columns = [_shift(name, ours.data(name), theirs.data(name)) for name in ours.tests]
    firing = zip(sample.fired.mean(axis=0), fired, strict=True)
    sizes = np.array([[table.n_rows], [other.n_rows]])
    return {
        "count": other.n_rows,
        "prediction": _shift("prediction", *(as_column(x, "prediction") for x in pair)),
        "columns": sorted(columns, key=lambda column: -column["index"]),
        "rules": [
            {"before": a, "after": b, "index": stability_index(sizes * [[a, 1 - a], [b, 1 - b]])}
            for a, b in firing
        ],
    }


def stability_index(counts: NDArray[Any]) -> float:
    """The population stability index of (2, bands) counts, with half a row added to each."""
    counts = counts[:, counts.any(axis=0)] + 0.5
    before, after = counts / counts.sum(axis=1, keepdims=True)
    return float((after - before) @ np.log(after / before))


def _shift(name: str, ours: Data, theirs: Data) -> dict[str, Any]:
    theirs = conform(theirs, describe(name, ours))
    labels, assign = _bands(ours, 10)
    counts = np.array([np.bincount(assign(x), minlength=len(labels)) for x in (ours, theirs)])
    shares = counts / counts.sum(axis=1, keepdims=True)
    most = np.abs(shares[1] - shares[0]).argmax()
    return {
        "name": name,
        "index": stability_index(counts),
        "missing": shares[:, -1].tolist(),
        "band": labels[most],
        "shares": shares[:, most].tolist(),
    }


def _bands(data: Data, parts: int) -> tuple[list[str], Callable[[Any], Codes]]:
    """Labels, the last for missing values, and what sorts any such column into those bands."""
    if isinstance(data, Categories):
        counts = np.bincount(data.codes[data.codes >= 0], minlength=len(data.levels))
        common = [
            data.levels[at] for at in np.argsort(-counts, kind="stable")[:MAX_GROUPS] if counts[at]
        ]
        place, rest = {level: at for at, level in enumerate(common)}, len(common)
        labels = [*map(plain, common), "(others)", plain(None)]
        return labels, lambda x: np.array([*(place.get(v, rest) for v in x.levels), rest + 1])[
            x.codes
        ]
    present = data.values[~data.missing()]
    edges = np.unique(present)
    if len(edges) <= FEW_NUMBERS:
        as_levels = partial(conform, column=Column("", "category"))
        labels, assign = _bands(as_levels(data), parts)
        return labels, lambda x: assign(as_levels(x))
    edges = np.unique(np.quantile(present, np.arange(1, parts) / parts, method="lower"))
    words = [plain(value_at(Numbers(edges, data.is_date), at)) for at in range(len(edges))]
    between = (f"over {low}, up to {high}" for low, high in pairwise(words))
    labels = [f"up to {words[0]}", *between, f"over {words[-1]}", plain(None)]
    return labels, lambda x: np.where(x.missing(), len(edges) + 1, np.searchsorted(edges, x.values))


def _bands_of_rules(reads: Reads, name: str) -> tuple[list[str], Codes, list[Data]]:
    """The runs of numbers, or the sets of categories, that the rules cannot tell apart.

    Gives their labels, each row's band, and one value of each. The last band is a missing value.
    """
    data, tests = reads.data(name), reads.tests[name]
    is_number = isinstance(data, Numbers)
    keys = data.values if isinstance(data, Numbers) else data.codes
    present = np.flatnonzero(~data.missing())
    _, first, value_of = np.unique(keys[present], return_index=True, return_inverse=True)
    values = data.take(present[first])
    with quietly():
        plan = Plan(tests, (), reads.domains)
        truths = bounds_matrix(plan, Table([name], len(values), lambda _: values))[0]
    if Predicate(name) in tests:  # A graded truth falls into fifths.
        truths = np.ceil(truths * 5)
    band = np.unique(truths, axis=0, return_inverse=True)[1]
    if is_number:
        band = np.cumsum(np.diff(band, prepend=band[:1]) != 0)
    labels, examples = [], []
    for own in (np.flatnonzero(band == at) for at in np.unique(band)):
        words = [
            plain(value_at(values, at)) for at in (own[[0, -1]] if is_number else own[:MAX_GROUPS])
        ]
        more = f" and {len(own) - MAX_GROUPS} more" * (not is_number and len(own) > MAX_GROUPS)
        labels.append(" to ".join(dict.fromkeys(words)) if is_number else ", ".join(words) + more)
        examples.append(values.take(own[[len(own) // 2]]))
    band_of = np.full(len(data), len(labels))
    band_of[present] = band[value_of]
    return [*labels, plain(None)], band_of, [*examples, Numbers(np.array([np.nan]))]


def _with(table: Table, name: str, value: Data) -> Table:
    """The table with this one value all down a column."""
    filled = value.take(np.zeros(table.n_rows, dtype=int))
    names = table.names
    return Table(names, table.n_rows, lambda at: filled if names[at] == name else table[names[at]])
