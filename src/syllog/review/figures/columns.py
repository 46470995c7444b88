"""The report's figures on columns: effects, results by group, and drift."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, quietly
from syllog.explain import ColumnTests, with_columns
from syllog.review.figures.bands import bands_of_rules, bands_of_values, special_codes
from syllog.review.figures.effects import printed_order
from syllog.review.figures.sample import FEWEST_ROWS, Entities, Sample, n_holders
from syllog.rules import Floats
from syllog.tables import Categories, Data, Table, as_column, conform, describe

EFFECT_ROWS = 2000  # The rules run on these rows once for every band of every column.


def column_rows(sample: Sample) -> list[dict[str, Any]]:
    """Each column that the scores depend on, most important first, with the effect of its bands.

    A band's effect is how far the mean score moves when every row is given a value in it. The
    importance is how far a row's own value moves its score, on average.
    """
    reads, few, found = ColumnTests(sample.rules, sample.table), sample.drawn(EFFECT_ROWS), []
    own, zeros = _score(few, few.table), np.zeros(len(few.truth), dtype=int)
    for name in reads.tests:
        bands = bands_of_rules(reads, name, sample.entities)
        shares = np.array([sample.weight @ band.rows for band in bands]) / sample.weight.sum()
        tables = (with_columns(few.table, {name: band.example.take(zeros)}) for band in bands)
        scores = np.array([_score(few, table) for table in tables])
        usual = np.tensordot(shares, scores, 1)
        effects = np.average(scores - usual, axis=1, weights=few.weight)
        lines = [
            {
                "words": band.words,
                "share": share,
                "outcome": sample.mean(sample.outcome, band.rows),
                "effect": effect.max(),
                "place": int(effect.argmax()),
            }
            for band, share, effect in zip(bands, shares, effects, strict=True)
        ]
        is_ordered = name in reads.domains and reads.domains[name].column.ordered
        if isinstance(bands[0].example, Categories) and not is_ordered:
            lines[:-1] = sorted(lines[:-1], key=lambda line: -line["effect"])
        importance = np.average(np.abs(own - usual).max(axis=1), weights=few.weight)
        found.append({"name": name, "importance": importance, "bands": lines})
    return sorted(found, key=lambda column: -column["importance"])


def _score(sample: Sample, table: Table) -> Floats:
    """Of many classes it is their percentages, since a rare one's logit would swamp the rest."""
    with quietly():
        if sample.n_classes > 2:
            return 100 * sample.rules.predict_proba(table)
        return sample.contrast(sample.rules.scores(table))


def group_rows(sample: Sample, name: str) -> Iterator[dict[str, Any]]:
    groups = sample.table[name]
    labels, assign = bands_of_values(groups, 5, sample.entities, special_codes(sample.rules, name))
    return band_rows(sample, labels, assign(groups))


def band_rows(
    sample: Sample, labels: list[str], group_of: NDArray[Any]
) -> Iterator[dict[str, Any]]:
    """The results among the rows of each label. `group_of` is each row's place in `labels`."""
    for at in np.flatnonzero(np.bincount(group_of)):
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
            row["auc"] = (
                sample.auc(sample.focus, rows)
                if n_holders(rows, sample.entities) >= FEWEST_ROWS
                else None
            )
        elif not sample.n_classes:
            row["error"] = sample.mean(np.abs(sample.outcome - sample.expected), rows)
        yield row


def drift(sample: Sample, other: Table) -> dict[str, Any]:
    """How the columns, the predictions and the rules' firing differ in a second table."""
    if not other.n_rows:
        raise SyllogError("the table to compare with has no rows; give it some")
    rules, table = sample.rules, sample.table
    ours, theirs = ColumnTests(rules, table), ColumnTests(rules, other)
    predicted = rules.predict(other)
    with quietly():
        fired = rules.evaluator.coverage(other)
        if sample.n_classes == 2:
            pair = sample.expected.round(4), rules.predict_proba(other)[:, sample.focus].round(4)
        else:
            pair = rules.predict(table), predicted
    columns = [
        _shift(
            name, ours.data(name), theirs.data(name), sample.entities, special_codes(rules, name)
        )
        for name in ours.tests
    ]
    firing = np.c_[sample.fired.mean(axis=0), fired][printed_order(rules)]
    before, after = (as_column(x, "prediction") for x in pair)
    sizes = np.array([[table.n_rows], [other.n_rows]])
    return {
        "count": other.n_rows,
        "prediction": _shift("prediction", before, after),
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


def _shift(
    name: str, ours: Data, theirs: Data, entities: Entities = None, special: Sequence[float] = ()
) -> dict[str, Any]:
    theirs = conform(theirs, describe(name, ours, private=False))
    labels, assign = bands_of_values(ours, 10, entities, special)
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
