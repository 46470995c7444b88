"""All the rows of a large table, seen through queries that return only summaries."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.learn.constraints.start import values_named
from syllog.learn.large.engines import DATA, Engine
from syllog.learn.objectives.protocol import Objective
from syllog.learn.objectives.tails import MOST_STRAYS, warn_of_strays, without_strays
from syllog.learn.prepare.binning import as_categories
from syllog.learn.prepare.examples import ClassWeight, as_numbers, check_examples, written_gaps
from syllog.learn.prepare.exposure import refuse_exposures, warn_of_unexposed
from syllog.rules import DAY, Floats, Graph, RuleSet, Term, truth_terms, with_steps
from syllog.tables import Categories, Column, Value, describe, round_range, round_spread

# The pools that a refit holds in memory: one for every eight rows, within these limits.
FEWEST_GROUPS, MOST_GROUPS = 2**17, 2**19
# The truths of this many crisp rules are packed into one 64-bit integer.
_WORD = 60


@dataclass(frozen=True, eq=False)
class PooledRows:
    """Rows on which the same rules hold, each pool standing as one row of their total weight.

    `truth` is (score rules, pools). `y` is a pool's class position, or its mean target.
    """

    truth: NDArray[np.float32]
    y: NDArray[Any]
    weight: Floats

    def count_loners(self) -> int:
        """How many of the pools have a pattern of rules that no other has."""
        # Random multipliers give different patterns different sums, without a sorted copy of all.
        multipliers = np.random.default_rng(0).random(len(self.truth))
        sums = sum(map(np.multiply, self.truth, multipliers), np.zeros(len(self.y)))
        return int((np.unique(sums, return_counts=True)[1] == 1).sum())


class Population:
    """The rows of weight above 0. Queries see each one's class position or number as `y`, and its
    weight as `w`. As in `Examples`, the weights sum to the effective number of rows."""

    def __init__(
        self,
        engine: Engine,
        columns: tuple[str, str | None],
        target: str,
        classify: bool,
        class_weight: ClassWeight,
        exposure: tuple[str, str] | None = None,
        parts_zeros: bool = False,
    ) -> None:
        """`columns` are those of the labels and of the weights. `target` is for messages.

        `exposure` has the column of exposures and its name for messages, and makes `y` a rate.
        With `parts_zeros`, a number that is mostly 0 has two strata, as if they were classes: the
        zeros, and the few rows that hold nearly all the evidence.
        """
        self.engine, self._target, self._column = engine, target, columns[0]
        if classify:
            engine.example(self._column)  # It refuses a type that the engine cannot hand over.
        else:
            self._refuse_other_than_numbers(self._column, target)
        if columns[1] is not None:
            self._refuse_other_than_numbers(columns[1], columns[1])
        self._given = "1e0" if columns[1] is None else engine.cell(columns[1], "number")
        self._y, self._source = engine.cell(self._column, "number"), DATA
        if exposure is not None:
            self._expose(*exposure)
        strata = self._strata(classify)
        self.classes: tuple[Value, ...] | None = None
        self.counts, totals, squares = (strata[x].to_numpy() for x in ("n", "total", "squares"))
        factors, self._tests = np.ones(1), ["1 = 1"]
        self.least, self.greatest = (strata[x][0].as_py() for x in ("low", "high"))
        zeros = strata["zeros"][0].as_py()
        if parts_zeros and self.counts[0] / 2 < zeros < self.counts[0]:
            self._tests = [f"{self._y} = 0", f"{self._y} <> 0"]
            self.counts = np.array([zeros, self.counts[0] - zeros])
        if classify:
            labels = engine.read(self._column, strata["label"])
            if isinstance(labels, Categories):
                self._refuse_gaps(self.counts[written_gaps(labels)].sum(), "(written like NA)")
            # With one row for each class, the usual checks also turn class weights into factors.
            found = check_examples(
                {"place": np.arange(len(labels)) + 0.5},
                labels,
                totals,
                classify=True,
                class_weight=class_weight,
                target=target,
                may_be_counts=False,
            )
            order = np.argsort(found.y)
            places = found.table["place"].values[order].astype(int)  # type: ignore[union-attr]
            self.classes, factors = found.classes, found.weight[order] / totals[places]
            self.counts, totals, squares = self.counts[places], totals[places], squares[places]
            self._tests = [engine.equals(self._column, label) for label in self.classes or ()]
            self._y = self.by_class(range(len(self._tests)))
        factors = factors * (factors @ totals) / (factors**2 @ squares)
        self.factors, self.total = np.resize(factors, len(self._tests)), float(factors @ totals)
        self._w = f"{self._given} * {self.by_class(self.factors)}"

    def strata_of(self, y: NDArray[Any]) -> NDArray[Any]:
        """The place in `counts` and `factors` of each of these targets."""
        return y if self.classes else (y != 0) * (len(self.counts) - 1)

    def _refuse_other_than_numbers(self, column: str, name: str) -> None:
        """Give the message of a fit in memory, before a cast in a query can fail."""
        example = self.engine.example(column)
        if isinstance(example, Categories) or example.is_date:
            as_numbers(example, name)

    def _refuse_gaps(self, count: int, how: str) -> None:
        if count:
            raise SyllogError(
                f"the target {self._target!r} is missing {how} in {count:,} row(s); "
                "fill those rows in or remove them"
            )

    def _expose(self, column: str, name: str) -> None:
        self._refuse_other_than_numbers(column, name)
        exposure, top = self.engine.cell(column, "number"), self.engine.number(np.inf)
        found = self.engine.run(
            f"SELECT COUNT(*) - COUNT(CASE WHEN e >= 0 AND e < {top} THEN 1 END) AS wrong, "
            f"COUNT(CASE WHEN e = 0 AND y > 0 AND w > 0 THEN 1 END) AS lost FROM (SELECT "
            f"{exposure} AS e, {self._y} AS y, {self._given} AS w FROM {DATA}) AS cells"
        )
        refuse_exposures(found["wrong"][0].as_py(), name)
        warn_of_unexposed(found["lost"][0].as_py(), self._target, name)
        self._given, self._y = f"{self._given} * {exposure}", f"({self._y} / NULLIF({exposure}, 0))"

    def by_class(self, numbers: Any) -> str:
        """Each row's entry in `numbers`, or NULL if its class has weight 0."""
        pairs = zip(self._tests, map(self.engine.number, numbers), strict=True)
        cases = " ".join(f"WHEN {test} THEN {number}" for test, number in pairs)
        return f"CASE {cases} END"

    def share(self, rates: Floats) -> str:
        return f"CASE WHEN {self._given} > 0 THEN {self.by_class(rates)} END"

    def without_strays(self, sample: Floats) -> "Population":
        """The rows with the number to predict as `tails.without_strays` would leave it."""
        middle = float(np.median(sample))
        distance = f"ABS(y / 2 - {self.engine.number(middle / 2)})"
        far = self.query(f"SELECT y FROM {{rows}} ORDER BY {distance} DESC LIMIT {MOST_STRAYS + 1}")
        y = np.append(np.sort(sample)[MOST_STRAYS:-MOST_STRAYS], far["y"].to_numpy())
        warn_of_strays(y, self._target)
        pulled, other = without_strays(y), copy(self)
        if (pulled != y).any():
            low, high = self.engine.number(pulled.min()), self.engine.number(pulled.max())
            other._y = f"GREATEST(LEAST({self._y}, {high}), {low})"
        return other

    def thinned(self, shares: Floats) -> "Population":
        """These shares of each class's rows, drawn at random. They weigh more to make up for it."""
        if (shares >= 1).all():
            return self
        shares, other = np.minimum(shares, 1), copy(self)
        is_drawn = f"{self.engine.uniform('place')} < {self.by_class(shares)}"
        other._source = f"(SELECT * FROM {self.engine.numbered()} WHERE {is_drawn}) AS drawn"
        other._w = f"{self._given} * {self.by_class(self.factors / shares)}"
        return other

    def query(self, text: str, terms: Sequence[Term] = ()) -> pa.Table:
        """Run `text`, where {rows} has the table's columns, y, w, and the terms as t0, t1, ..."""
        steps, texts = self.engine.spell(terms) if terms else ([], [])
        steps += [{f"t{at}": text for at, text in enumerate(texts)}] * bool(terms)
        rows = f"SELECT *, {self._y} AS y, {self._w} AS w FROM {self._source} WHERE {self._w} > 0"
        clause, last = with_steps(f"({rows}) AS kept", steps)
        return self.engine.run(clause + text.replace("{rows}", last))

    def pooled(
        self, rules: RuleSet, objective: Objective, rates: Floats, loners: int = 0
    ) -> PooledRows:
        """The rows, pooled by the rules that hold on them.

        Where there are too many pools, small ones are drawn at random and weigh more. That is
        priority sampling, which leaves the expected value of every sum as it was. `rates` favours
        the rare classes.

        The engine holds every pool before it draws any, and with ramps nearly each row is a pool.
        So rows are drawn first where they would make too many. `loners` foretells that: in a sample
        drawn at these `rates`, it is the number of rows that are alone in their pool, and so about
        the number of pools that as many rows again would add (Good and Turing's estimate).
        """
        truths = _truths(rules)
        crisp = [at for at, (_, is_crisp) in enumerate(truths) if is_crisp]
        words = [crisp[at : at + _WORD] for at in range(0, len(crisp), _WORD)]
        graded = [at for at in range(len(truths)) if at not in crisp]
        bit = "CASE WHEN t{} THEN CAST({} AS BIGINT) ELSE 0 END"
        keys = [" + ".join(bit.format(x, 1 << at) for at, x in enumerate(word)) for word in words]
        keys += [f"CAST(t{at} AS FLOAT)" for at in graded]  # as `truth` will hold them
        keys.append("0" if objective.pools_targets else "y")
        names = ", ".join(f"k{at}" for at in range(len(keys)))
        keyed = ", ".join(f"{key} AS k{at}" for at, key in enumerate(keys))
        most = (
            2 * min(max(self.counts.sum() // 8, FEWEST_GROUPS), MOST_GROUPS) // max(len(rates), 2)
        )
        shares = np.minimum(rates * max(most / loners, 1), 1) if loners else np.ones(len(rates))
        stands_for = self.by_class(rates / shares)
        found = self.thinned(shares).query(
            f"SELECT *, size / ({self.engine.uniform(names)}) AS priority FROM (SELECT {names}, "
            f"SUM(w) AS weight, SUM(w * y) / SUM(w) AS mean, COUNT(*) * MAX(rate) AS size FROM "
            f"(SELECT {keyed}, y, w, {stands_for} AS rate FROM {{rows}}) AS keyed "
            f"GROUP BY {names}) AS grouped ORDER BY priority DESC, {names} LIMIT {most + 1}",
            [term for term, _ in truths],
        )
        bar = found["priority"][most].as_py() if len(found) > most else 0
        *values, weight, mean, size, _ = (x.to_numpy() for x in found[:most].columns)
        truth = np.empty((len(truths), len(weight)), dtype=np.float32)
        for word, packed in zip(words, values, strict=False):
            for place, at in enumerate(word):
                truth[at] = packed >> place & 1
        for at, graded_truth in zip(graded, values[len(words) :], strict=False):
            truth[at] = graded_truth
        y = mean if objective.pools_targets else values[-1].astype(np.float64)
        return PooledRows(truth, y, weight * np.maximum(bar / size, 1))

    def summarise(self, rules: RuleSet) -> tuple[list[float], tuple[Column, ...]]:
        """The coverage of each score rule, and the description of each column in the header."""
        assert rules.header is not None
        truths, columns = _truths(rules), rules.header.columns
        w = "w"
        if self.classes:  # The classes' weights play no part in a coverage.
            w = f"(w / {self.engine.pick(self.factors.tolist(), 'CAST(y AS INT)')})"
        sums = [
            f"SUM(CASE WHEN t{at} THEN {w} ELSE 0 END)" if is_crisp else f"SUM({w} * t{at})"
            for at, (_, is_crisp) in enumerate(truths)
        ]
        asked = [self._facts(column) for column in columns]
        aggregates = [f"SUM({w})", *sums, *(text for texts in asked for text in texts)]
        found = iter(self._one_row(aggregates, [term for term, _ in truths]))
        total = next(found)
        coverages = [min(next(found) / total, 1.0) for _ in sums]
        facts = [[next(found) for _ in texts] for texts in asked]
        described = (
            self._described_numbers(column, holders, *own)
            if own
            else self._described_categories(column, values_named(rules.statements, column.name))
            for column, own, holders in zip(
                columns, facts, self._holders(columns, facts), strict=True
            )
        )
        return coverages, tuple(described)

    def categories(self, name: str) -> tuple[Categories, Floats]:
        """Each of the column's values once, and the number of rows that hold it."""
        cell = self.engine.name(name)
        found = self.query(f"SELECT {cell}, COUNT(*) AS n FROM {{rows}} GROUP BY {cell}")
        data = as_categories(self.engine.read(name, found.column(0)), name)
        return data, found["n"].to_numpy().astype(np.float64)

    def _strata(self, classify: bool) -> pa.Table:
        w, y = self._given, self.engine.cell(self._column, "any" if classify else "number")
        top, number = self.engine.number(np.inf), "0" if classify else self._y
        strata = self.engine.run(
            f"SELECT label, COUNT(*) AS n, SUM(w) AS total, SUM(w * w) AS squares, "
            f"MIN(x) AS low, MAX(x) AS high, COUNT(CASE WHEN x = 0 THEN 1 END) AS zeros, "
            f"COUNT(CASE WHEN w > 0 AND w < {top} THEN 1 END) AS weighed, COUNT(y) AS labelled "
            f"FROM (SELECT {self.engine.name(self._column) if classify else 0} AS label, {w} AS w, "
            f"{number} AS x, "
            f"{y if classify else f'NULLIF(ABS({y}), {top})'} AS y FROM {DATA}) AS cells "
            f"WHERE w <> 0 OR w IS NULL GROUP BY label ORDER BY labelled > 0, label LIMIT 100000"
        )
        n, weighed, labelled = (sum(strata[x].to_pylist()) for x in ("n", "weighed", "labelled"))
        if not n:
            raise SyllogError("the table has no rows with a weight above zero; give it some")
        if weighed < n:
            raise SyllogError(
                f"sample_weight is missing, negative or infinite in {n - weighed:,} row(s); "
                "a weight is 0 or more"
            )
        self._refuse_gaps(n - labelled, "(NaN or empty) or infinite")
        return strata

    def _facts(self, column: Column) -> list[str]:
        if column.kind not in ("number", "date"):
            return []
        x, number = self.engine.cell(column.name, column.kind), self.engine.number
        codes = "".join(f" AND {x} <> {number(code)}" for code in column.special)
        finite, moderate = (
            f"CASE WHEN ABS({x}) < {number(bound)}{codes} THEN {x} END"
            for bound in (np.inf, _scale(column) * 1e100)
        )
        unit = number(DAY if column.kind == "date" else 1)
        return [
            f"COUNT(*) - COUNT({x})",
            f"MIN({finite})",
            f"MAX({finite})",
            f"STDDEV_POP({moderate} / {number(_scale(column))})",
            f"MAX(ABS({finite} % {unit}))" if column.whole else "1",
        ]

    def _described_categories(self, column: Column, needed: Collection[Value]) -> Column:
        """The sample's description, with the categories that enough of all the rows hold."""
        data, counts = self.categories(column.name)
        found = describe(column.name, data, needed=needed, weight=counts)
        if column.ordered:
            if new := [x for x in data.used_levels() if x not in column.categories]:
                raise SyllogError(
                    f"the order of {column.name!r} lacks the category {new[0]!r}; add it"
                )
            return replace(column, has_missing=found.has_missing)
        # A kept rule may name a category that no row holds.
        absent = set(needed).intersection(column.categories).difference(found.categories)
        listed = (*found.categories, *(x for x in column.categories if x in absent))
        return replace(
            column, categories=listed, has_missing=found.has_missing, unlisted=found.unlisted
        )

    def _described_numbers(self, column: Column, holders: tuple[int, int], *facts: Any) -> Column:
        """As `describe` would have it. `holders` counts the rows at the two ends of the range."""
        gaps, low, high, spread, fraction = facts
        whole, is_date, n_rows = fraction == 0, column.kind == "date", self.counts.sum() - gaps
        if low is not None:
            unit = DAY if is_date else 1.0
            spread = (spread or 0.0) * _scale(column)
            spread = round_spread(spread / unit, (high - low) / unit, n_rows) * unit
            low, high = round_range(
                low, high, whole=whole, is_date=is_date, holders=holders, n_rows=n_rows
            )
        return replace(column, low=low, high=high, spread=spread, whole=whole, has_missing=gaps > 0)

    def _holders(self, columns: Sequence[Column], facts: list[list[Any]]) -> list[tuple[int, int]]:
        """For each column, how many rows hold its least value, and how many its greatest."""
        counts = [
            f"COUNT(CASE WHEN {self.engine.cell(column.name, column.kind)} = "
            f"{self.engine.number(own[end])} THEN 1 END)"
            if column.kind in ("number", "date") and own[end] is not None
            else "0"
            for column, own in zip(columns, facts, strict=True)
            for end in (1, 2)
        ]
        found = self._one_row(["COUNT(*)", *counts])[1:]
        return list(zip(found[::2], found[1::2], strict=True))

    def _one_row(self, aggregates: Sequence[str], terms: Sequence[Term] = ()) -> list[Any]:
        listed = ", ".join(f"{text} AS a{at}" for at, text in enumerate(aggregates))
        return list(self.query(f"SELECT {listed} FROM {{rows}}", terms).to_pylist()[0].values())


def _truths(rules: RuleSet) -> list[tuple[Term, bool]]:
    truths = truth_terms(rules, Graph(rules.domains))
    return [truths[condition] for condition in rules.conditions]


def _scale(column: Column) -> float:
    """Dividing by this keeps the squares of very large or small values finite."""
    return float(max(abs(column.low or 0), abs(column.high or 0))) or 1.0
