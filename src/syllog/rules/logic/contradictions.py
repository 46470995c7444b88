"""Which crossed bounds belong together, and the minimal conflict behind each group of them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from syllog.rules.formula import Leaf
from syllog.rules.logic.conflicts import Conflict, ConflictSearch, Item
from syllog.rules.logic.evidence import Interval
from syllog.rules.logic.knowledge import Knowledge
from syllog.rules.logic.trail import Step, reachable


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
    columns
        The columns whose conditions are part of the conflict because a column has only one value.
    closed
        The heads of which the conflict assumes that they are false when all of their rules fail.
    """

    predicates: tuple[str, ...]
    rules: tuple[str, ...]
    evidence: tuple[str, ...]
    is_minimal: bool = True
    columns: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()


def find_contradictions(
    knowledge: Knowledge,
    stated: Mapping[Leaf, Interval],
    bounds: Mapping[str, Interval],
    steps: Mapping[str, Sequence[Step]],
) -> list[Contradiction]:
    """A contradiction for each clash, with the predicates that cross because of it."""
    clashing = {
        name: [step for step in steps[name] if step.bounds[0] > upper or step.bounds[1] < lower]
        for name, (lower, upper) in bounds.items()
        if lower > upper
    }
    links = defaultdict(list)
    for name, own in clashing.items():
        for other in clashing.keys() & {x for step in own for x in step.reads}:
            links[name].append(other)
            links[other].append(name)
    places = {name: place for place, name in enumerate(clashing)}
    found: dict[Hashable, tuple[Conflict, set[str]]] = {}
    for name in places:
        if name in clashing:
            group = reachable([name], links.__getitem__)
            suspects = [step for member in group for step in clashing.pop(member)]
            read = (x for step in suspects for x in step.reads)
            behind = reachable(read, lambda x: (y for s in steps[x] for y in s.reads), seen=group)
            suspects += [step for other in behind for step in steps[other]]
            for conflict, names in _conflicts(knowledge, stated, group, suspects):
                found.setdefault(_clash(knowledge, conflict), (conflict, set()))[1].update(names)
    return [
        _worded(knowledge, conflict, sorted(names, key=places.__getitem__))
        for conflict, names in found.values()
    ]


def _conflicts(
    knowledge: Knowledge, stated: Mapping[Leaf, Interval], names: list[str], steps: list[Step]
) -> Iterator[tuple[Conflict, list[str]]]:
    """The conflicts behind these steps, each with those of the names that it accounts for."""
    texts, given = {x.rule for x in steps}, {x.predicate for x in steps if x.kind == "evidence"}
    suspects: list[Item] = [x for x in knowledge.rules if knowledge.wording(x).text in texts]
    evidence = [leaf for leaf in knowledge.names if leaf in stated]  # In the rules' order.
    suspects += [leaf for leaf in evidence if knowledge.names[leaf] in given]
    # A column whose value is given counts too, since it is open once that evidence is left out.
    search = ConflictSearch(knowledge.rules, stated, knowledge.fitting_columns(stated))
    # The trail leaves out what only starts backward inference, which a conflict may need.
    found = [*search.conflicts(suspects)] or [*search.conflicts([*knowledge.rules, *evidence])]
    own = [[name for name in names if knowledge.leaves[name] in x.crossed] for x in found]
    claimed = {name for some in own for name in some}
    consequences = [name for name in names if name not in claimed]
    for at, conflict in enumerate(found):
        if mine := own[at] + (consequences if at == 0 else []):
            yield conflict, mine


def _clash(knowledge: Knowledge, conflict: Conflict) -> Hashable:
    """Conflicts are one clash if they have the same evidence, and rules about the same names.

    So `cat -> ~dog` and `dog -> ~cat`, which say one thing twice, are reported once.
    """
    names = (x for entry in conflict.rules for rule in entry for x in knowledge.wording(rule).names)
    return frozenset(conflict.evidence), frozenset(names)


def _worded(knowledge: Knowledge, conflict: Conflict, names: Sequence[str]) -> Contradiction:
    rules = ("\n".join(knowledge.wording(x).text for x in entry) for entry in conflict.rules)
    evidence = sorted(knowledge.names[leaf] for leaf in conflict.evidence)
    return Contradiction(
        tuple(names),
        tuple(sorted(rules)),
        tuple(evidence),
        conflict.is_minimal,
        conflict.columns,
        conflict.closed,
    )
