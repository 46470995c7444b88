"""`RuleSet`, the type in which every kind of model meets.

This file reads, writes and edits a rule set. The class inherits its fields from `parts.py`, and the
methods that predict from `predictions.py`.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from syllog.atomic import atomic_path
from syllog.errors import SyllogError, unreadable
from syllog.rules import limits
from syllog.rules.formula import with_logic
from syllog.rules.normalise.checks import check_reading
from syllog.rules.points import PointsLink, Scale
from syllog.rules.predictions import RuleSetPredictions
from syllog.rules.statements import (
    ScoreRule,
    Statement,
    map_connectives,
)
from syllog.rules.text import coverage, display
from syllog.rules.text.printer import format_file
from syllog.rules.text.record_text import SHARE_LINES
from syllog.tables import Value

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from syllog.explain import Counterfactuals, Explanation
    from syllog.nn import SoftRuleSet


class RuleSet(RuleSetPredictions):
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
            raise unreadable(path, error) from error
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
