"""What follows from some evidence, and by which rules."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean
from syllog.rules.domains import find_domains
from syllog.rules.formula import Leaf, Predicate, leaves
from syllog.rules.literals import escape, format_number
from syllog.rules.logic.backward import DIGITS, Reasoning
from syllog.rules.logic.conflicts import Conflict, ConflictSearch, Item
from syllog.rules.logic.evidence import UNKNOWN, Interval, Stated
from syllog.rules.logic.gates import Arithmetic, Bounds
from syllog.rules.logic.intervals import formula_bounds, head_bounds, rule_bounds
from syllog.rules.logic.settling import Settlement, SettlingSearch
from syllog.rules.logic.strata import stratify
from syllog.rules.logic.unknowns import score_bounds
from syllog.rules.statements import Header, Implication, ScoreRule, Statement, inputs_of
from syllog.rules.text.printer import format_implication, format_leaf_name, format_rule

# Each search for settling evidence reruns the rules. So that a whole audit stays quick to show,
# the heads that it searches, times the rules, are at most this many.
_MOST_SEARCHED = 400


@dataclass(frozen=True)
class Step:
    """One reason for a predicate's bounds.

    Attributes
    ----------
    kind
        "evidence"; "forward", from the body of a rule to its head; or "backward".
    bounds
        What this reason alone gives.
    reads
        The other predicates and conditions that the rule took this from.
    """

    predicate: str
    kind: str
    bounds: Interval
    rule: str | None = None
    reads: tuple[str, ...] = ()


@dataclass(frozen=True)
class Contradiction:
    """Predicates whose lower bound is above their upper, and a minimal conflict that forces that.

    Attributes
    ----------
    rules, evidence
        Together they contradict one another, and without any one of them they do not. Where a
        head is false because all of its rules fail, those are one entry, with a line for each.
    is_minimal
        False only if the conflict is so large that the search stopped before it had tried all.
    """

    predicates: tuple[str, ...]
    rules: tuple[str, ...]
    evidence: tuple[str, ...]
    is_minimal: bool = True


class _NoSuchPredicate(SyllogError, KeyError):
    __str__ = SyllogError.__str__


def verdict(lower: float, upper: float) -> str:
    """Bounds that cross are contradictory, those above a half true, and those below it false."""
    if lower > upper:
        return "contradictory"
    return "true" if lower > 0.5 else "false" if upper < 0.5 else "unknown"


def format_bounds(bounds: Sequence[float]) -> str:
    lower, upper = (format_number(round(end, 3)) for end in bounds)
    return f"[{lower}, {upper}]"


class Audit(Mapping[str, Interval]):
    """Each predicate's and condition's (lower, upper), by name. `RuleSet.audit` makes one.

    `str(audit)` shows the reasons.

    Parameters
    ----------
    statements
        The score rules and implications.
    header
        What the rules predict, or None for implications alone.
    evidence
        Pairs of a predicate or condition and its stated (lower, upper).

    Attributes
    ----------
    score_rules
        The bounds of each score rule's condition, by the rule's text.
    prediction
        The bounds that those put on each class's probability, or on the target.
    """

    def __init__(
        self, statements: Sequence[Statement], header: Header | None, evidence: Stated
    ) -> None:
        self._statements, self._header = statements, header
        self._rules = [rule for rule in statements if isinstance(rule, Implication)]
        strata = stratify(self._rules)
        heads = {Predicate(name): own for s in strata for name, own in s.rules.items()}
        inputs = inputs_of(statements)
        stated = self._stated = dict(evidence)
        given = self._given = dict.fromkeys(inputs, UNKNOWN) | stated
        reasoning = Reasoning(strata, {x: Bounds(*np.array(b)) for x, b in given.items()}, np)
        known = reasoning.known
        self._leaves = {format_leaf_name(x): x for x in [*inputs, *heads]}
        self._bounds = {name: _plain(known[x]) for name, x in self._leaves.items()}
        self._heads = [head.name for head in heads]

        self.score_rules, self.prediction = _scoring(statements, header, known)

        steps = [Step(format_leaf_name(leaf), "evidence", truth) for leaf, truth in stated.items()]
        for head, rules in heads.items():
            steps += _forward_steps(rules, known, defined=head not in stated)
        for rule, demands in groupby(reasoning.demands(), key=lambda demand: demand[0]):
            steps += _steps(rule, "backward", [(leaf, found) for _, leaf, found in demands])
        self._steps: dict[str, list[Step]] = {name: [] for name in self._bounds}
        for step in dict.fromkeys(steps):
            self._steps[step.predicate].append(step)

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
        ['true if fever', 'false if ~fever']
        """
        if not isinstance(most, int) or most < 1:
            raise SyllogError(f"most is {most!r}; give a whole number of 1 or more")
        if self.verdict(name) != "unknown":
            return []
        return self._settling.settlements(self._leaves[name], most)

    def to_dict(self, about: str | None = None) -> dict[str, Any]:
        """The bounds, verdicts, reasons and contradictions as plain values.

        Parameters
        ----------
        about
            A predicate. If it is given, only that predicate and what lies behind it are included.
        """
        names = list(self) if about is None else self._behind(about)[::-1]
        predicates: dict[str, dict[str, Any]] = {
            name: {
                "lower": self[name][0],
                "upper": self[name][1],
                "verdict": self.verdict(name),
                "trail": [vars(step).copy() for step in self._steps[name]],
            }
            for name in names
        }
        unknown = (name for name in self._heads[::-1] if self.verdict(name) == "unknown")
        searched = islice(unknown, _MOST_SEARCHED // max(len(self._rules), 1))
        for name in searched if about is None else [about]:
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
        found, lines = self.to_dict(about), []
        width = min(max(map(len, found["predicates"]), default=0), 40)
        for name, entry in found["predicates"].items():
            line = f"{escape(name):<{width}}  {format_bounds(self[name]):<14}  {entry['verdict']}"
            steps = self._steps[name]
            if not any(step.rule for step in steps):
                lines.append(line + (" (given)" if steps else " (no evidence)"))
            else:
                lines += [line, *map(_describe, steps)]
            lines += [f"    would be {way['text']}" for way in entry.get("would_settle", ())]
        for title in ("score_rules", "prediction"):
            if part := found.get(title):
                lines.append(title.replace("_", " ").capitalize())
                lines += [f"    {format_bounds(part[name]):<14}  {escape(name)}" for name in part]
        for conflict in found["contradictions"]:
            lines += _conflict_lines(Contradiction(**conflict))
        return "\n".join(lines)

    __str__ = __repr__ = to_text

    @cached_property
    def _settling(self) -> SettlingSearch:
        domains = find_domains(self._statements, self._header)
        return SettlingSearch(self._rules, self._given, domains)

    @cached_property
    def _contradictions(self) -> list[Contradiction]:
        conflicts = {name: self._conflicting(name) for name, (x, y) in self.items() if x > y}
        links = defaultdict(list)
        for name, steps in conflicts.items():
            for other in conflicts.keys() & {x for step in steps for x in step.reads}:
                links[name].append(other)
                links[other].append(name)
        places = {name: place for place, name in enumerate(conflicts)}
        found: dict[Contradiction, list[str]] = defaultdict(list)
        for name in list(conflicts):
            if name in conflicts:
                group = _reachable([name], links.__getitem__)
                steps = [step for member in group for step in conflicts.pop(member)]
                for conflict, names in self._minimal_conflicts(group, steps):
                    found[_worded(conflict)] += names
        return [
            replace(conflict, predicates=tuple(sorted(set(names), key=places.__getitem__)))
            for conflict, names in found.items()
        ]

    def _minimal_conflicts(
        self, names: list[str], steps: list[Step]
    ) -> Iterator[tuple[Conflict, list[str]]]:
        """The conflicts behind these steps, each with those of the names that it accounts for."""
        read = _reachable((x for step in steps for x in step.reads), self._reads, seen=names)
        steps = steps + [step for behind in read for step in self._steps[behind]]
        texts, stated = {x.rule for x in steps}, {x.predicate for x in steps if not x.rule}
        suspects: list[Item] = [x for x in self._rules if format_implication(x) in texts]
        suspects += [x for x in self._stated if format_leaf_name(x) in stated]
        search = ConflictSearch(self._rules, self._stated)
        # The trail leaves out what only starts backward inference, which a conflict may need.
        found = [*search.conflicts(suspects)] or [*search.conflicts([*self._rules, *self._stated])]
        own = [[name for name in names if self._leaves[name] in x.crossed] for x in found]
        claimed = {name for some in own for name in some}
        consequences = [name for name in names if name not in claimed]
        for at, conflict in enumerate(found):
            if mine := own[at] + (consequences if at == 0 else []):
                yield conflict, mine

    def _behind(self, name: str) -> list[str]:
        self[name]  # A mistyped name is an error.
        return _reachable([name], self._reads)

    def _reads(self, name: str) -> Iterator[str]:
        return (other for step in self._steps[name] for other in step.reads)

    def _conflicting(self, name: str) -> list[Step]:
        lower, upper = self[name]
        return [s for s in self._steps[name] if s.bounds[0] > upper or s.bounds[1] < lower]


def _worded(conflict: Conflict) -> Contradiction:
    rules = sorted("\n".join(map(format_implication, entry)) for entry in conflict.rules)
    evidence = sorted(map(format_leaf_name, conflict.evidence))
    return Contradiction((), tuple(rules), tuple(evidence), conflict.is_minimal)


def _conflict_lines(conflict: Contradiction) -> list[str]:
    predicates, evidence = (escape(", ".join(x)) for x in (conflict.predicates, conflict.evidence))
    cause = f"the evidence on {evidence} conflicts with" if evidence else "these rules conflict"
    lines = [f"Contradiction in {predicates}: {cause}"]
    lines += [f"    {line}" for entry in conflict.rules for line in entry.split("\n")]
    return lines if conflict.is_minimal else [*lines, "    (A part of these may be enough.)"]


def _reachable(
    names: Iterable[str], links: Callable[[str], Iterable[str]], seen: Iterable[str] = ()
) -> list[str]:
    found, met, queue = [], set(seen), list(names)
    for name in queue:
        if name not in met:
            met.add(name)
            found.append(name)
            queue += (other for other in links(name) if other not in met)
    return found


def _scoring(
    statements: Sequence[Statement], header: Header | None, known: Mapping[Leaf, Bounds]
) -> tuple[dict[str, Interval], dict[str, Interval]]:
    if header is None:
        return {}, {}
    scoring = [rule for rule in statements if isinstance(rule, ScoreRule)]
    truths = {r: _plain(formula_bounds(r.condition, known, np)) for r in scoring if r.condition}
    base = next((rule for rule in scoring if rule.condition is None), None)
    lower, upper = np.reshape([*truths.values()], (1, -1, 2)).transpose(2, 0, 1)
    weights = header.weight_matrix([base, *truths])
    # A rule scores its lower bound even where that contradicts its upper.
    found = header.link.bounds(score_bounds(Bounds(lower, np.maximum(lower, upper)), weights))
    pairs = map(_plain, map(Bounds, *(side.ravel() for side in found)))
    return (
        {format_rule(rule, header): truth for rule, truth in truths.items()},
        dict(zip(map(str, header.outputs), pairs, strict=True)),
    )


def _forward_steps(
    rules: Sequence[Implication], known: Mapping[Leaf, Bounds], defined: bool
) -> Iterator[Step]:
    """A step for each rule. The rules that define a head share the upper bound that they set."""
    arithmetic = Arithmetic(np)
    each = [rule_bounds(rule, known, arithmetic) for rule in rules]
    most = max(
        (b.upper for rule, b in zip(rules, each, strict=True) if not rule.negated), default=1
    )
    for rule, found in zip(rules, each, strict=True):
        alone = head_bounds([rule], [Bounds(found.lower, most)], arithmetic, defined)
        (step,) = _steps(rule, "forward", [(Predicate(rule.head), alone)])
        if step.bounds != UNKNOWN or (defined and not rule.negated):
            yield step


def _steps(rule: Implication, kind: str, found: Iterable[tuple[Leaf, Bounds]]) -> Iterator[Step]:
    text = format_implication(rule)
    names = {x: format_leaf_name(x) for x in [*leaves(rule.body), Predicate(rule.head)]}
    for leaf, bounds in found:
        own = names[leaf]
        yield Step(own, kind, _plain(bounds), text, tuple(x for x in names.values() if x != own))


def _describe(step: Step) -> str:
    source = {"evidence": "given", "forward": "by", "backward": "backwards by"}[step.kind]
    return f"    {format_bounds(step.bounds):<14}  {source} {step.rule or ''}".rstrip()


def _plain(bounds: Bounds) -> Interval:
    return round(float(bounds.lower), DIGITS) + 0.0, round(float(bounds.upper), DIGITS) + 0.0
