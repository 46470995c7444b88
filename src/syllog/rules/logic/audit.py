"""What follows from some evidence, and by which rules."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean
from syllog.rules.literals import escape
from syllog.rules.logic import scalars
from syllog.rules.logic.audit_text import (
    bounds_line,
    contradiction_lines,
    predicate_lines,
    telling_steps,
)
from syllog.rules.logic.backward import Reasoning
from syllog.rules.logic.contradictions import Contradiction, find_contradictions
from syllog.rules.logic.evidence import UNKNOWN, Interval, Stated
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.intervals import Known, formula_bounds
from syllog.rules.logic.knowledge import Knowledge
from syllog.rules.logic.scope import Scope
from syllog.rules.logic.settling import Settlement
from syllog.rules.logic.trail import Step, find_steps, plain, reachable
from syllog.rules.logic.unknowns import score_bounds

# Each search for settling evidence reruns the rules. So that a whole audit stays quick to show,
# the heads that it searches, times the rules, are at most this many.
_MOST_SEARCHED = 400


class _NoSuchPredicate(SyllogError, KeyError):
    __str__ = SyllogError.__str__


def verdict(lower: float, upper: float) -> str:
    """Bounds that cross are contradictory, those above a half true, and those below it false."""
    if lower > upper:
        return "contradictory"
    return "true" if lower > 0.5 else "false" if upper < 0.5 else "unknown"


class Audit(Mapping[str, Interval]):
    """Each predicate's and condition's (lower, upper), by name. `RuleSet.audit` makes one.

    `str(audit)` shows the reasons.

    Parameters
    ----------
    knowledge
        The rule set, prepared for audits.
    evidence
        Pairs of a predicate or condition and its stated (lower, upper).

    Attributes
    ----------
    score_rules
        The bounds of each score rule's condition, by the rule's text.
    prediction
        The bounds that those put on each class's probability, or on the target.
    """

    def __init__(self, knowledge: Knowledge, evidence: Stated) -> None:
        self._knowledge, self._stated = knowledge, dict(evidence)
        self._given = dict.fromkeys(knowledge.inputs, UNKNOWN) | self._stated
        given = {leaf: Bounds(*truth) for leaf, truth in self._given.items()}
        columns = knowledge.open_columns(self._stated)
        self._reasoning = Reasoning(knowledge.strata, given, scalars, columns)
        known = self._reasoning.known
        self._bounds = {name: plain(known[leaf]) for leaf, name in knowledge.names.items()}
        self.score_rules, self.prediction = _scoring(knowledge, known)

    def __reduce__(self) -> tuple[Any, ...]:
        return Audit, (self._knowledge, tuple(self._stated.items()))

    def __getitem__(self, name: str) -> Interval:
        if name not in self._bounds:
            raise _NoSuchPredicate(
                f"the rules have no predicate {name!r}{did_you_mean(name, self)}"
            )
        return self._bounds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bounds)

    def __len__(self) -> int:
        return len(self._bounds)

    def verdict(self, name: str) -> str:
        """Whether it is "true", "false", "unknown" or "contradictory".

        Parameters
        ----------
        name
            The name of a predicate, or the text of a condition.
        """
        return verdict(*self[name])

    def trail(self, name: str) -> list[Step]:
        """Every step behind a predicate's bounds: its own, then those of what they read.

        Parameters
        ----------
        name
            The name of a predicate, or the text of a condition.
        """
        return [step for behind in self._behind(name) for step in self._steps[behind]]

    @property
    def contradictions(self) -> list[Contradiction]:
        """Minimal conflicts. Predicates that cross because of one another are listed together."""
        return list(self._contradictions)

    def would_settle(self, name: str, most: int = 3) -> list[Settlement]:
        """Which further evidence would make an unknown verdict true or false, fewest items first.

        Each way has the `verdict`, the predicates and columns that it `needs`, the `evidence`
        that they must give, and a `text`. The list is empty if the verdict is not unknown, or if
        nothing but evidence on `name` itself was found to settle it.

        Parameters
        ----------
        name
            The name of a predicate, or the text of a condition.
        most
            How many ways to give at most, for each of the two verdicts.

        Examples
        --------
        >>> from syllog import RuleSet
        >>> audit = RuleSet.parse("cough & fever -> flu").audit({"cough": True})
        >>> [way.text for way in audit.would_settle("flu")]
        ['true if fever', 'false if not fever']
        """
        if not isinstance(most, int) or most < 1:
            raise SyllogError(f"most is {most!r}; give a whole number of 1 or more")
        if self.verdict(name) != "unknown":
            return []
        problem = self._scope.problem(self._knowledge.leaves[name])
        ways = self._knowledge.settlements(problem, most)  # Other audits share these.
        return [replace(way, evidence=dict(way.evidence)) for way in ways]

    def to_dict(self, about: str | None = None) -> dict[str, Any]:
        """The bounds, verdicts, reasons and contradictions as plain values.

        Parameters
        ----------
        about
            A predicate. If it is given, only that predicate and what lies behind it are included.
        """
        predicates: dict[str, dict[str, Any]] = {
            name: {
                "lower": self[name][0],
                "upper": self[name][1],
                "verdict": self.verdict(name),
                "trail": [vars(step).copy() for step in self._steps[name]],
            }
            for name in self._shown(about)
        }
        for name in self._searched(about):
            predicates[name]["would_settle"] = [vars(x).copy() for x in self.would_settle(name)]
        found = [vars(c).copy() for c in self.contradictions if predicates.keys() & c.predicates]
        scoring = {"score_rules": self.score_rules, "prediction": self.prediction}
        return {"predicates": predicates, "contradictions": found} | (scoring if not about else {})

    def to_json(self, about: str | None = None) -> str:
        """What `to_dict` gives, as JSON.

        Parameters
        ----------
        about
            A predicate. If it is given, only that predicate and what lies behind it are included.
        """
        return json.dumps(self.to_dict(about), ensure_ascii=False)

    def to_text(self, about: str | None = None) -> str:
        """The bounds and their reasons as lines for a person to read.

        Parameters
        ----------
        about
            A predicate. If it is given, only that predicate and what lies behind it are included.
        """
        names, searched, lines = self._shown(about), self._searched(about), []
        width = min(max(map(len, names), default=0), 40)
        steps = telling_steps(self._steps, lambda name: self.verdict(name) == "unknown")
        for name in names:
            bounds = self._bounds[name]
            lines += predicate_lines(name, bounds, verdict(*bounds), steps, width)
            if name in searched:
                lines += [f"    would be {way.text}" for way in self.would_settle(name)]
        for title, part in (("Score rules", self.score_rules), ("Prediction", self.prediction)):
            if part and about is None:
                lines += [title, *(bounds_line(part[name], escape(name)) for name in part)]
        for conflict in self._contradictions:
            if not set(names).isdisjoint(conflict.predicates):
                stated = {x: self._stated[self._knowledge.leaves[x]] for x in conflict.evidence}
                lines += contradiction_lines(conflict, stated)
        return "\n".join(lines)

    __str__ = __repr__ = to_text

    @cached_property
    def _steps(self) -> dict[str, list[Step]]:
        return find_steps(self._knowledge, self._stated, self._reasoning)

    @cached_property
    def _scope(self) -> Scope:
        return Scope(self._knowledge, self._given, self._reasoning.known)

    @cached_property
    def _contradictions(self) -> list[Contradiction]:
        if all(lower <= upper for lower, upper in self._bounds.values()):
            return []
        return find_contradictions(self._knowledge, self._stated, self._bounds, self._steps)

    def _shown(self, about: str | None) -> list[str]:
        """All the names, or those behind `about` in their usual order, with itself last."""
        if about is None:
            return list(self)
        behind = set(self._behind(about)) - {about}
        return [*(name for name in self if name in behind), about]

    def _searched(self, about: str | None) -> list[str]:
        """The names that are shown with what would settle them."""
        if about is not None:
            return [about]
        heads = (head.name for head in reversed(self._knowledge.heads))
        unknown = (name for name in heads if self.verdict(name) == "unknown")
        return list(islice(unknown, _MOST_SEARCHED // max(len(self._knowledge.rules), 1)))

    def _behind(self, name: str) -> list[str]:
        self[name]  # A mistyped name is an error.
        return reachable([name], lambda x: (y for step in self._steps[x] for y in step.reads))


def _scoring(knowledge: Knowledge, known: Known) -> tuple[dict[str, Interval], dict[str, Interval]]:
    """The bounds of each score rule, and those that they put on the prediction."""
    if (header := knowledge.header) is None:
        return {}, {}
    rules = knowledge.score_rules
    truths = [plain(formula_bounds(x.condition, known, scalars)) for x in rules if x.condition]
    base = next((rule for rule in rules if rule.condition is None), None)
    lower, upper = np.reshape(truths, (1, -1, 2)).transpose(2, 0, 1)
    weights = header.weight_matrix([base, *(rule for rule in rules if rule.condition)])
    # A rule scores its lower bound even where that contradicts its upper.
    found = header.link.bounds(score_bounds(Bounds(lower, np.maximum(lower, upper)), weights))
    pairs = map(plain, zip(*(side.ravel() for side in found), strict=True))
    return (
        dict(zip(knowledge.score_texts, truths, strict=True)),
        dict(zip(map(str, header.outputs), pairs, strict=True)),
    )
