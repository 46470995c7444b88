"""The reasons for each predicate's bounds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from syllog.rules.formula import Leaf
from syllog.rules.logic import scalars
from syllog.rules.logic.backward import DIGITS, Reasoning
from syllog.rules.logic.columns import ColumnValues
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.gates import Arithmetic, Bounds
from syllog.rules.logic.intervals import Known, head_bounds, rule_bounds
from syllog.rules.logic.knowledge import Knowledge
from syllog.rules.statements import Implication


@dataclass(frozen=True)
class Step:
    """One reason for a predicate's bounds.

    Attributes
    ----------
    kind
        "evidence"; "forward", from the body of a rule to its head; "backward"; or "column", from
        what is known of the conditions on the same column.
    bounds
        What this reason alone gives.
    reads
        The other predicates and conditions that this was taken from.
    """

    predicate: str
    kind: str
    bounds: Interval
    rule: str | None = None
    reads: tuple[str, ...] = ()


def find_steps(
    knowledge: Knowledge, stated: Mapping[Leaf, Interval], reasoning: Reasoning
) -> dict[str, list[Step]]:
    """The steps of each predicate and condition, by its name."""
    names, known = knowledge.names, reasoning.known
    steps: dict[str, list[Step]] = {name: [] for name in knowledge.leaves}
    for leaf, truth in stated.items():
        steps[names[leaf]].append(Step(names[leaf], "evidence", truth))
    arithmetic = Arithmetic(scalars)
    for head, rules in knowledge.heads.items():
        each = reasoning.last_run[head]
        if head in knowledge.cyclic_heads:
            each = [rule_bounds(rule, known, arithmetic) for rule in rules]
        steps[head.name] += _forward_steps(knowledge, rules, each, defined=head not in stated)
    for rule, leaf, needed in reasoning.demands():
        step = _rule_step(knowledge, rule, "backward", names[leaf], needed)
        if step not in steps[step.predicate]:
            steps[step.predicate].append(step)
    for column in reasoning.narrowed:
        own = {leaf: meet(step.bounds for step in steps[names[leaf]]) for leaf in column.leaves}
        for leaf, bounds, sources in _column_reasons(column, own, known):
            reads = tuple(names[source] for source in sources if source != leaf)
            steps[names[leaf]].append(Step(names[leaf], "column", bounds, reads=reads))
    return steps


def reachable(
    names: Iterable[str], links: Callable[[str], Iterable[str]], seen: Iterable[str] = ()
) -> list[str]:
    """These names and all that their links lead to, nearest first, but for those already seen."""
    found, met, queue = [], set(seen), list(names)
    for name in queue:
        if name not in met:
            met.add(name)
            found.append(name)
            queue += (other for other in links(name) if other not in met)
    return found


def meet(intervals: Iterable[Interval]) -> Interval:
    """The bounds that all of these together give."""
    lowers, uppers = zip(UNKNOWN, *intervals, strict=True)
    return max(lowers), min(uppers)


def plain(bounds: Sequence[float]) -> Interval:
    """Bounds as two floats, without the noise of rounding."""
    lower, upper = bounds
    return round(float(lower), DIGITS) + 0.0, round(float(upper), DIGITS) + 0.0


def _forward_steps(
    knowledge: Knowledge, rules: Sequence[Implication], each: Sequence[Bounds], defined: bool
) -> Iterator[Step]:
    """A step for each rule. The rules that define a head share the upper bound that they set."""
    arithmetic = Arithmetic(scalars)
    most = max(
        (b.upper for rule, b in zip(rules, each, strict=True) if not rule.negated), default=1
    )
    for rule, found in zip(rules, each, strict=True):
        alone = head_bounds([rule], [Bounds(found.lower, most)], arithmetic, defined)
        step = _rule_step(knowledge, rule, "forward", rule.head, alone)
        if step.bounds != UNKNOWN or (defined and not rule.negated):
            yield step


def _rule_step(
    knowledge: Knowledge, rule: Implication, kind: str, name: str, bounds: Bounds
) -> Step:
    text, names = knowledge.wording(rule)
    return Step(name, kind, plain(bounds), text, tuple(x for x in names if x != name))


def _column_reasons(
    column: ColumnValues, own: Mapping[Leaf, Interval], known: Known
) -> Iterator[tuple[Leaf, Interval, list[Leaf]]]:
    """Each condition that its column tightened beyond its `own` bounds, how far, and from which.

    One other condition is named if it is reason enough. Otherwise all that have bounds are.
    """
    sources = [leaf for leaf in column.leaves if own[leaf] != UNKNOWN]
    alone = {source: column.implied({source: own[source]}) for source in sources}
    for leaf in column.leaves:
        final = plain(known[leaf])
        if final == plain(own[leaf]):
            continue
        tried = ((plain(alone[source][leaf]), [source]) for source in sources)
        enough = (pair for pair in tried if meet([pair[0], plain(own[leaf])]) == final)
        yield leaf, *next(enough, (final, sources))
