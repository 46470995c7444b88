"""Binding each rule's coverage to the condition that it was measured on.

A person who edits a condition cannot know its new coverage, and seldom deletes the old one. So a
model file has a @covers line, with a checksum of each coverage and what it depends on. A coverage
whose checksum is not there is stale, and is dropped. Weights and comments may change freely.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2s

from syllog.rules.formula import Predicate, leaf_name, needs_order
from syllog.rules.header import Header
from syllog.rules.literals import format_set
from syllog.rules.statements import Implication, ScoreRule, Statement, leaves_of
from syllog.rules.text.printer import format_formula, format_implication


def checksums(
    header: Header | None, rules: Sequence[ScoreRule], implications: Sequence[Implication]
) -> list[str]:
    """The checksum of each rule that has a coverage."""
    return [checksum for checksum in _checksums(header, rules, implications) if checksum]


def without_stale(
    header: Header | None,
    rules: Sequence[ScoreRule],
    implications: Sequence[Implication],
    valid: Collection[str],
) -> tuple[ScoreRule, ...]:
    """The rules, of which only those whose checksum is `valid` keep their coverage."""
    return tuple(
        rule if checksum in valid else replace(rule, coverage=None)
        for rule, checksum in zip(rules, _checksums(header, rules, implications), strict=True)
    )


def without_copied(statements: Sequence[Statement], source: Sequence[ScoreRule]) -> list[Statement]:
    """The statements without the coverages that were carried over from the `source` rules.

    A copy of a rule holds the very same float object. One that was measured anew does not, even
    where the share comes out equal.
    """
    copied = {id(rule.coverage) for rule in source}
    return [
        replace(x, coverage=None) if isinstance(x, ScoreRule) and id(x.coverage) in copied else x
        for x in statements
    ]


def _checksums(
    header: Header | None, rules: Sequence[ScoreRule], implications: Sequence[Implication]
) -> Iterator[str | None]:
    columns = header.columns if header else ()
    orders = {c.name: _digest(format_set(c.categories)) for c in columns if c.ordered}
    heads = {Predicate(rule.head) for rule in implications}
    # A rule that reads a head depends on implications, and those may depend on the order of a
    # column's categories. Tracing which ones would take long, so one digest covers them all.
    theory = _digest(*sorted(map(format_implication, implications)), *sorted(orders.values()))
    for rule in rules:
        if rule.coverage is None:
            yield None
            continue
        read = list(leaves_of([rule]))
        yield _digest(
            repr(rule.coverage),
            "" if rule.condition is None else format_formula(rule.condition),
            "" if heads.isdisjoint(read) else theory,
            *(orders.get(leaf_name(leaf), "") for leaf in read if needs_order(leaf)),
        )


def _digest(*texts: str) -> str:
    """Six hex digits: among 100 rules, an edit goes unnoticed once in 170,000 times."""
    return blake2s("\n".join(texts).encode(), digest_size=3).hexdigest()
