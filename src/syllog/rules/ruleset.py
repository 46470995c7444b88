"""`RuleSet`, the type in which every kind of model meets."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from syllog.atomic import atomic_path
from syllog.errors import SyllogError
from syllog.rules import limits
from syllog.rules.domains import Domain, find_domains
from syllog.rules.formula import Formula, Predicate, leaf_name, size_of, with_logic
from syllog.rules.links import Floats, Link
from syllog.rules.logic.audit import Audit
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.knowledge import Knowledge
from syllog.rules.logic.unknowns import prediction_bounds
from syllog.rules.normalise.canonical import canonicalise
from syllog.rules.normalise.checks import check_reading
from syllog.rules.points import PointsLink, Scale, as_whole
from syllog.rules.run.evaluator import Evaluator
from syllog.rules.run.scoring import Scorer
from syllog.rules.statements import (
    Header,
    Implication,
    Margins,
    ScoreRule,
    Statement,
    formula_of,
    inputs_of,
    leaves_of,
    map_connectives,
)
from syllog.rules.text import coverage, display, layout
from syllog.rules.text.printer import format_file
from syllog.rules.text.record_text import SHARE_LINES
from syllog.tables import Value, as_table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from syllog.explain import Counterfactuals, Explanation
    from syllog.nn import SoftRuleSet


class RuleSet:
    """Score rules and implications. It is immutable, and `str(rules)` is the whole model.

    The statements are simplified, duplicates are merged, and the header keeps only the columns
    that they use. Score rules are kept strongest first, and print by column. No number is rounded.
    Without a header, the classes are the labels that the rules score.

    `X` is a data frame, an array (whose columns are x0, x1, ...), a list of rows, a dict of
    columns, or one row as a dict. Columns are matched by name, and only the used ones are needed.

    Parameters
    ----------
    statements
        The score rules and implications. `parse` and `load` read them from text.
    header
        What the rules predict and which columns they read.
    margins
        The comments above and below the rules in their file.

    Examples
    --------
    >>> rules = RuleSet.parse('-1 to "bad"\\n+2 to "bad" if debt > 0.4')
    >>> rules.predict({"debt": [0.1, 0.9]}).tolist()
    ['not bad', 'bad']
    >>> rules.predict_proba({"debt": 0.9}).round(2).tolist()
    [[0.27, 0.73]]
    >>> RuleSet.parse(str(rules)) == rules
    True
    """

    def __init__(
        self,
        statements: Iterable[Statement],
        header: Header | None = None,
        margins: Margins | None = None,
    ) -> None:
        rules, implications, self._header = canonicalise(statements, header)
        self._rules, self._implications = tuple(rules), tuple(implications)
        self._margins = margins or Margins()

    @classmethod
    def parse(cls, text: str) -> RuleSet:
        """Read a model file's text, or statements alone.

        Parameters
        ----------
        text
            The text in the rule language.
        """
        from syllog.rules.text.reader import read

        if not isinstance(text, str):
            raise SyllogError(f"expected text, got {type(text).__name__}; RuleSet.load reads files")
        statements, header, margins, checksums = read(text)
        rules = cls(statements, header, margins)
        return rules if checksums is None else rules._keep_coverage(checksums)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> RuleSet:
        """Read a model file in UTF-8, UTF-16 or Windows-1252.

        Parameters
        ----------
        path
            The file to read.
        """
        from syllog.rules.text.reader import read_text

        try:
            return cls.parse(read_text(path))
        except OSError as error:
            raise SyllogError(f"cannot read {path}: {error.strerror or error}") from error
        except SyllogError as error:
            raise SyllogError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `str(self)` as UTF-8. If that fails, a file already at `path` stays whole.

        Parameters
        ----------
        path
            The file to write, whose name usually ends in .rules.
        """
        data = str(self).encode()
        if len(data) > limits.MAX_FILE_BYTES:
            raise SyllogError(f"cannot write {path}: {limits.TOO_LARGE}")
        with atomic_path(path) as scratch:
            scratch.write_bytes(data)

    @property
    def header(self) -> Header | None:
        """None only for implications alone."""
        return self._header

    @property
    def link(self) -> Link:
        """The way from scores to a prediction. Rules that predict nothing raise an error."""
        return self._scoring_header.link

    @property
    def classes(self) -> tuple[Value, ...] | None:
        """The labels, in the order of the probability columns. None unless it classifies."""
        return self._header.classes if self._header else None

    @property
    def positive(self) -> Value | None:
        """Of two classes, the one that the threshold and the directions speak of. Else None."""
        return self._header.positive if self._header else None

    @property
    def base(self) -> ScoreRule | None:
        """The score rule with no condition, if there is one."""
        return next((rule for rule in self._rules if rule.condition is None), None)

    @property
    def score_rules(self) -> tuple[ScoreRule, ...]:
        """The score rules other than the base, strongest first."""
        return tuple(rule for rule in self._rules if rule.condition is not None)

    @property
    def conditions(self) -> list[Formula]:
        """The condition of each of `score_rules`."""
        return [rule.condition for rule in self._rules if rule.condition is not None]

    @cached_property
    def codes(self) -> tuple[str, ...]:
        """The code of each of `score_rules`, such as R3. It stays the same when weights change."""
        return layout.rule_codes(self.conditions, self.domains)

    @cached_property
    def groups(self) -> Mapping[str | None, tuple[int, ...]]:
        """The places in `score_rules` of each column's own rules, in the order in which they print.

        The most important column is first. The rules on several columns are last, under None.
        """
        n_outputs = len(self._header.outputs) if self._header else 0
        return layout.group_rules(self.score_rules, self.domains, n_outputs)

    @property
    def weights(self) -> Floats:
        """The weights, shaped (1 + score rules, outputs), with the base first."""
        return self._scoring_header.weight_matrix([self.base, *self.score_rules])

    @cached_property
    def evaluator(self) -> Evaluator:
        """What gives the truth of `conditions` on rows."""
        return Evaluator(self.conditions, self._implications, self.domains)

    @property
    def implications(self) -> tuple[Implication, ...]:
        return self._implications

    @property
    def statements(self) -> tuple[Statement, ...]:
        """The base, the score rules and the implications, which with `header` make this set."""
        return (*self._rules, *self._implications)

    @cached_property
    def columns_used(self) -> tuple[str, ...]:
        """The columns and input predicates that the statements read, in order of appearance."""
        return tuple(dict.fromkeys(map(leaf_name, inputs_of(self.statements))))

    @cached_property
    def domains(self) -> Mapping[str, Domain]:
        """What each column may hold, as the header says or as its conditions imply."""
        return find_domains(self.statements, self._header)

    @property
    def n_conditions(self) -> int:
        """The conditions and predicates in all statements. A range or a set counts once."""
        return sum(1 for _ in leaves_of(self.statements))

    @property
    def size(self) -> int:
        """How many conditions there are to read, in all statements.

        A ramp, a range, a predicate and a test with `or missing` are one each. A set counts one
        for every four members, rounded up.
        """
        return sum(map(size_of, filter(None, map(formula_of, self.statements))))

    def scores(self, X: Any) -> Floats:
        """The summed weights, shaped (rows, classes), or (rows, 1) for regression.

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        """
        return self._scorer.scores(X)

    def activations(self, X: Any) -> Floats:
        """The lower bound of each of `score_rules`' conditions, shaped (rows, score rules).

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        """
        return self._scorer.activations(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """A class label or a number for each row.

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        """
        return self._scorer.predict(X, with_values=False)[0]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes`, shaped (rows, classes).

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        """
        if self._header and self.classes is None:
            raise SyllogError("these rules predict a number and have no classes; use predict")
        return self._scorer.values(X)

    def predict_with_proba(self, X: Any) -> tuple[NDArray[Any], Floats | None]:
        """`predict` and, unless this is regression, `predict_proba`, in one evaluation.

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        """
        return self._scorer.predict(X, with_values=self.classes is not None)

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """The chance of no event up to each time, shaped (rows, times), or (rows,) for one time.

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        times
            A time or a list of them, from 0 to the last in the @survival line.

        Examples
        --------
        >>> text = '*2 to hazard if smokes\\n@survival years: event "died", 0.9 at 5'
        >>> RuleSet.parse(text).predict_survival({"smokes": [False, True]}, 5).round(2).tolist()
        [0.9, 0.81]
        """
        baseline = self._scoring_header.baseline
        if baseline is None:
            raise SyllogError(
                "these rules have no @survival line, so they know no time to an event; "
                "fit with RuleSurvival (--event)"
            )
        return baseline.survival(self.predict(X), times)

    def points(self, X: Any) -> NDArray[Any]:
        """A scorecard's total for each row. It is an integer if all the weights are whole.

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.

        Examples
        --------
        >>> card = RuleSet.parse('''
        ...     @target y: classes {0, 1}, odds 9 for 0 at 600 points, doubling every 20
        ...     +600 to 0
        ...     -40 to 0 if debt > 0.4
        ... ''')
        >>> card.points({"debt": [0.1, 0.9]}).tolist()
        [600, 560]
        """
        if not isinstance(link := self.link, PointsLink):
            raise SyllogError(
                "these rules have no scale of points; fit with ScorecardClassifier (--scorecard)"
            )
        return as_whole(link.total(self.scores(X)), self.weights)

    def predicate_bounds(self, X: Any) -> dict[str, Bounds]:
        """The (lower, upper) truth of each head for each row, by forward inference.

        An input predicate with no column in `X` is unknown.

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        """
        heads, evaluator = self._heads
        found = evaluator.bounds(X, warn_unknown=False)
        return {head: Bounds(found[0, :, at], found[1, :, at]) for at, head in enumerate(heads)}

    def predict_bounds(self, X: Any, unknown: Iterable[str] = ()) -> Bounds:
        """The least and the greatest prediction over every value of the `unknown` columns.

        Each is shaped like `predict_proba`, or like `predict` for regression. They always hold, and
        are exact up to `limits.MAX_COMBINATIONS` combinations of values that the rules tell apart.
        A ramp on an unknown column leaves some slack if it feeds a graded connective, and a little
        in the upper bounds of three or more classes.

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        unknown
            The names of the columns whose values are not known. `X` need not have them.

        Examples
        --------
        >>> rules = RuleSet.parse('-1 to "bad"\\n+2 to "bad" if debt > 0.4')
        >>> lower, upper = rules.predict_bounds({"age": [30]}, unknown=["debt"])
        >>> lower[:, 1].round(2).tolist(), upper[:, 1].round(2).tolist()
        ([0.27], [0.73])
        """
        found = prediction_bounds(self, self._scorer, as_table(X), unknown)
        return found if self.classes else Bounds(found.lower[:, 0], found.upper[:, 0])

    def audit(self, evidence: Mapping[str, Any]) -> Audit:
        """What follows, forwards and backwards, from evidence on one case, and by which rules.

        A predicate's evidence is a truth from 0 to 1 or a pair of bounds, and a column's is its
        value or a range, such as (88, 95). Whatever has none is unknown. So is None, unless the
        model was trained with gaps in that column.

        Parameters
        ----------
        evidence
            What is known of the case, by the name of a predicate or column.

        Examples
        --------
        >>> RuleSet.parse("temp > 38 -> fever").audit({"temp": 39}).verdict("fever")
        'true'
        """
        return Audit(self._knowledge, self._knowledge.read(evidence))

    def with_statements(self, statements: Iterable[Statement]) -> RuleSet:
        """Other statements under the same header and comments.

        A rule that was copied from this set, and whose condition now means something else,
        loses its coverage.

        Parameters
        ----------
        statements
            All the score rules and implications of the new rule set.
        """
        given = list(islice(statements, limits.MAX_STATEMENTS + 1))
        changed = RuleSet(given, self._header, self._margins)
        if not self._checksums:
            return changed
        fresh = RuleSet(coverage.without_copied(given, self._rules), self._header)
        return changed._keep_coverage({*self._checksums, *fresh._checksums})

    def with_threshold(self, threshold: float, positive: Value | None = None) -> RuleSet:
        """The same rules, predicting a class where its probability is above this threshold.

        Parameters
        ----------
        threshold
            A probability from 0 to 1.
        positive
            The class, which becomes the result's `positive`. By default it is the second of
            `classes`. Give `rules.positive` to move only the threshold.
        """
        header = self._header and self._header.with_threshold(threshold, positive)
        return RuleSet(self.statements, header, self._margins)

    def with_reading(self, options: Mapping[str, Any]) -> RuleSet:
        """The same rules, with a record of how their training file was read.

        Parameters
        ----------
        options
            Keywords of `read_table`. Those that say what a cell means are kept, in place of
            any earlier ones: `missing`, `decimal`, `date_order` and `text`.
        """
        header = self._header and replace(self._header, reading=check_reading(options))
        return RuleSet(self.statements, header, self._margins)

    def with_scale(self, scale: Scale | None, statements: Iterable[Statement]) -> RuleSet:
        """Other statements, whose weights are on another scale, with the same header otherwise.

        Parameters
        ----------
        scale
            The odds that a total of points stands for, or None if the weights are log-odds.
        statements
            All the score rules and implications of the new rule set.
        """
        return RuleSet(statements, replace(self._scoring_header, scale=scale), self._margins)

    def in_log_odds(self) -> RuleSet:
        """A scorecard as ordinary rules for its positive class. Other rules stay as they are."""
        if self._header is None or not isinstance(link := self.link, PointsLink):
            return self
        positive = link.classes[link.positive]
        weights = link.total(self.weights)
        weights[0] -= link.scale.even_points
        weights /= link.unit if link.own == link.positive else -link.unit
        pairs = zip([self.base or ScoreRule(()), *self.score_rules], weights.tolist(), strict=True)
        rules = [replace(rule, weights=((positive, weight),)) for rule, weight in pairs]
        return self.with_scale(None, [*rules, *self._implications])

    def with_record(self, **parts: Any) -> RuleSet:
        """The same rules, with what reviewers and customers are told. Other parts stay.

        Parameters
        ----------
        **parts
            `purpose`, `definition` (of the target) and `owner` are texts that head the report.
            `adverse` is the class that goes against a person, by default the positive one, or for
            a number "higher" or "lower". `reasons` maps a column to the words for it, or to a
            mapping with any of `text`, `code`, `missing` and `special`. `training` holds the
            shares that `syllog.with_shares` measures, and None removes them.

        Examples
        --------
        >>> rules = RuleSet.parse('+2 to "bad" if debt > 0.4')
        >>> rules.with_record(reasons={"debt": "Your debts are too high"}).header.record.adverse
        'bad'
        """
        header = self._scoring_header
        record = header.record.with_parts(parts)
        return RuleSet(self.statements, replace(header, record=record), self._margins)

    def with_logic(self, logic: str) -> RuleSet:
        """The same rules, with every & and | in another logic.

        Parameters
        ----------
        logic
            "lukasiewicz", "product" or "goedel".
        """
        change = partial(with_logic, logic=logic)
        return self.with_statements(map_connectives(rule, change) for rule in self.statements)

    def to_frame(self) -> pd.DataFrame:
        """A row for each weight, with the columns condition, output, weight and coverage.

        Implications follow, with their head as the output and a further column, confidence. What a
        spreadsheet would run as a formula stands in parentheses or quotes. Rules that multiply
        also have the column multiplier, of which the weight is the logarithm.
        """
        return display.to_frame(self._header, self._rules, self._implications)

    def explain(self, row: Any, **options: Any) -> Explanation:
        """Why one row gets its prediction.

        Parameters
        ----------
        row
            One row, as a dict or as a table.
        **options
            The keywords of `syllog.explain.Explanation`.
        """
        from syllog.explain import Explanation

        return Explanation(self, row, **options)

    def reasons(self, X: Any, n: int = 4, **options: Any) -> pd.DataFrame:
        """Each row's strongest reason codes.

        Parameters
        ----------
        X
            The rows: any table, or one row as a dict.
        n
            How many reasons to give for each row.
        **options
            The keywords of `syllog.explain.reason_codes`.
        """
        from syllog.explain import reason_codes

        return reason_codes(self, X, n, **options)

    def counterfactuals(self, row: Any, to: Value | None = None, **limits: Any) -> Counterfactuals:
        """The cheapest changes to one row that flip its decision.

        Parameters
        ----------
        row
            One row, as a dict or as a table.
        to
            The class to reach. By default any other class will do.
        **limits
            The keywords of `syllog.explain.cheapest_changes`.
        """
        from syllog.explain import cheapest_changes

        return cheapest_changes(self, row, to, **limits)

    def plot_effects(
        self, columns: Sequence[str] | None = None, path: str | os.PathLike[str] | None = None
    ) -> Figure:
        """Plot what each column's own rules add to the score.

        Parameters
        ----------
        columns
            The columns to plot. By default they are all plotted, in the order in which they print.
        path
            A .png, .svg or .pdf file to save the plot in.
        """
        from syllog.report import plot_effects

        return plot_effects(self, columns, path)

    def to_torch(self, temperature: float = 0.05) -> SoftRuleSet:
        """A module whose thresholds and weights train by gradient; its `to_rules` comes back.

        Parameters
        ----------
        temperature
            How soft each threshold becomes, as a share of its column's spread.
        """
        from syllog.nn import SoftRuleSet

        return SoftRuleSet(self, temperature)

    def _repr_html_(self) -> str:
        rules = [rule for own in self._grouped.values() for rule in own]
        base = [self.base] if self.base else []
        return display.to_html(self._header, [*base, *rules], self._implications)

    def __len__(self) -> int:
        """The number of score rules and implications. The base does not count."""
        return len(self.score_rules) + len(self._implications)

    def __str__(self) -> str:
        parts = self._header, self.base, self._grouped, self._implications
        return format_file(*parts, self._margins, self._checksums)

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        """Whether both print the same, comments and training shares aside."""
        return self._bare_lines == other._bare_lines if isinstance(other, RuleSet) else False

    def __hash__(self) -> int:
        return hash(self._bare_lines)

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleSet, (self.statements, self._header, self._margins)

    def _keep_coverage(self, checksums: Collection[str]) -> RuleSet:
        """These rules without the coverages that were measured on other conditions."""
        rules = coverage.without_stale(self._header, self._rules, self._implications, checksums)
        if rules == self._rules:
            return self
        return RuleSet([*rules, *self._implications], self._header, self._margins)

    @property
    def _grouped(self) -> dict[str | None, list[ScoreRule]]:
        rules = self.score_rules
        return {column: [rules[at] for at in places] for column, places in self.groups.items()}

    @cached_property
    def _checksums(self) -> list[str]:
        return coverage.checksums(self._header, self._rules, self._implications)

    @property
    def _bare_lines(self) -> tuple[str, ...]:
        aside = ("#", *SHARE_LINES)
        return tuple(line for line in str(self).split("\n") if line and not line.startswith(aside))

    @cached_property
    def _heads(self) -> tuple[list[str], Evaluator]:
        heads = list(dict.fromkeys(rule.head for rule in self._implications))
        return heads, Evaluator([*map(Predicate, heads)], self._implications, self.domains)

    @cached_property
    def _knowledge(self) -> Knowledge:
        return Knowledge(self.statements, self._header, self.domains)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self, self._scoring_header)

    @property
    def _scoring_header(self) -> Header:
        if self._header is None:
            raise SyllogError(
                "there is no score rule, so nothing to predict; "
                'add one such as `+1 to "yes" if ...`, or use predicate_bounds'
            )
        return self._header
