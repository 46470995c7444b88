"""The order in which implications are evaluated."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from syllog.errors import SyllogError
from syllog.rules import limits
from syllog.rules.formula import Formula, Iff, Implies, Leaf, Not, Predicate, Xor, children, leaves
from syllog.rules.statements import Implication, at_line, opening


@dataclass(frozen=True)
class Stratum:
    """One head, or several that depend on each other.

    For each head, `rules` has those that define it and `readers` the heads here that it supports.
    Both are sorted by name.

    `excludes` says that a head here speaks against one here, as in `cat -> ~dog` with
    `dog -> ~cat`. Such a rule reads lower bounds and sets an upper bound, and no lower bound here
    depends on an upper one. So the lower bounds are settled first, and the upper bounds after them.
    """

    rules: Mapping[str, Sequence[Implication]]
    readers: Mapping[str, set[str]]
    excludes: bool = False

    @cached_property
    def cyclic(self) -> bool:
        return any(self.readers.values())

    @cached_property
    def steps(self) -> list[tuple[Predicate, Sequence[Implication]]]:
        """Unless it is cyclic: each head to work out in turn, with the rules to do that by."""
        if not self.excludes:
            return [(Predicate(head), own) for head, own in self.rules.items()]
        readers = {head: sorted(names) for head, names in self.readers.items()}
        order = [head for (head,) in _components(readers, readers)][::-1]
        proofs = {x: [rule for rule in self.rules[x] if not rule.negated] for x in order}
        lowers = [(Predicate(head), proofs[head] or [opening(head)]) for head in order]
        return [*lowers, *((Predicate(head), self.rules[head]) for head in order)]

    def turns(self) -> Iterable[int]:
        """The turns that a cycle may take. Using them all up is an error."""
        yield from range(limits.MAX_SWEEPS + len(self.rules))
        raise SyllogError(
            f"the cycle through {next(iter(self.rules))!r} still rises after "
            f"{limits.MAX_SWEEPS:,} turns; split each | in it into separate implications"
        )


def stratify(
    implications: Iterable[Implication], wanted: Iterable[str] | None = None
) -> list[Stratum]:
    """The strata that the `wanted` heads (by default all) need, each after those that it reads.

    A cycle through a negation in a body has no least fixed point, and is an error.
    """
    rules = defaultdict(list)
    for rule in implications:
        rules[rule.head].append(rule)
    reads = {
        head: [name for rule in own for name, _ in _signed(rule.body, True) if name in rules]
        for head, own in rules.items()
    }
    roots = sorted(rules) if wanted is None else [name for name in wanted if name in rules]
    strata = []
    for heads in _components(reads, roots):
        readers: dict[str, set[str]] = {head: set() for head in sorted(heads)}
        excludes = False
        for rule in (rule for head in heads for rule in rules[head]):
            for name in readers.keys() & (name for name, _ in _signed(rule.body, True)):
                if rule.negated:
                    excludes = True
                else:
                    readers[name].add(rule.head)
        strata.append(Stratum({head: rules[head] for head in readers}, readers, excludes))
        _refuse_negation(strata[-1])
    return strata


def strata_for(formulas: Iterable[Formula], implications: Iterable[Implication]) -> list[Stratum]:
    """The strata that these formulas need."""
    read = (leaf for formula in formulas for leaf in leaves(formula))
    return stratify(implications, (leaf.name for leaf in read if isinstance(leaf, Predicate)))


def rules_in(strata: Iterable[Stratum]) -> list[Implication]:
    return [rule for stratum in strata for own in stratum.rules.values() for rule in own]


def defined_heads(rules: Sequence[Implication]) -> list[str]:
    """The heads that are false unless a rule supports them: neither open, nor stated as facts."""
    proofs = [rule for rule in rules if not rule.negated]
    stated = {rule.head for rule in proofs if rule.is_stated}
    return list(dict.fromkeys(rule.head for rule in proofs if rule.head not in stated))


def signed_leaves(formula: Formula, positive: bool) -> Iterator[tuple[Leaf, bool]]:
    """Each predicate and condition, and whether raising its truth can only raise the formula's."""
    if isinstance(formula, Leaf):
        yield formula, positive
    elif isinstance(formula, Not):
        yield from signed_leaves(formula.operand, not positive)
    elif isinstance(formula, Implies):
        yield from signed_leaves(formula.left, not positive)
        yield from signed_leaves(formula.right, positive)
    else:
        both_ways = isinstance(formula, Xor | Iff)
        for child in children(formula):
            for leaf, sign in signed_leaves(child, positive):
                yield leaf, sign and not both_ways


def _refuse_negation(stratum: Stratum) -> None:
    for rule in rules_in([stratum]):
        for name, positive in _signed(rule.body, True):
            if name in stratum.rules and not positive:
                through = "" if name == rule.head else f" of {name!r}"
                with at_line(rule.line):
                    raise SyllogError(
                        f"{rule.head!r} depends on itself in a cycle through negation{through}; "
                        "remove one rule of the cycle"
                    )


def _signed(formula: Formula, positive: bool) -> Iterator[tuple[str, bool]]:
    """`signed_leaves` for the predicates alone, by name."""
    pairs = signed_leaves(formula, positive)
    return ((leaf.name, sign) for leaf, sign in pairs if isinstance(leaf, Predicate))


def _components(reads: Mapping[str, list[str]], roots: Iterable[str]) -> Iterator[list[str]]:
    """Tarjan's strongly connected components, with an explicit stack so that chains may be long."""
    lowest: dict[str, int] = {}
    open_heads: list[str] = []
    closed = len(reads)  # Above every place in `open_heads`.

    def enter(head: str) -> tuple[str, int, Iterator[str]]:
        lowest[head] = len(open_heads)
        open_heads.append(head)
        return head, lowest[head], iter(reads[head])

    for root in roots:
        path = [] if root in lowest else [enter(root)]
        while path:
            head, place, unread = path[-1]
            if (name := next((name for name in unread if name not in lowest), None)) is not None:
                path.append(enter(name))
                continue
            path.pop()
            lowest[head] = min([place, *(lowest[name] for name in reads[head])])
            if lowest[head] == place:
                yield open_heads[place:]
                lowest.update(dict.fromkeys(open_heads[place:], closed))
                del open_heads[place:]
