"""The methods of `RuleSet` that run the rules on rows or on evidence."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.rules.formula import Predicate
from syllog.rules.links import Floats
from syllog.rules.logic.audit import Audit
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.knowledge import Knowledge
from syllog.rules.logic.unknowns import prediction_bounds
from syllog.rules.parts import RuleSetParts
from syllog.rules.points import PointsLink, as_whole
from syllog.rules.run.evaluator import Evaluator
from syllog.rules.run.scoring import Scorer
from syllog.tables import as_table


class RuleSetPredictions(RuleSetParts):
    """A base class of `RuleSet`. What each method needs is prepared on first use, and then kept."""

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
        >>> from syllog import RuleSet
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
        >>> from syllog import RuleSet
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
        >>> from syllog import RuleSet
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
        >>> from syllog import RuleSet
        >>> RuleSet.parse("temp > 38 -> fever").audit({"temp": 39}).verdict("fever")
        'true'
        """
        return Audit(self._knowledge, self._knowledge.read(evidence))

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
