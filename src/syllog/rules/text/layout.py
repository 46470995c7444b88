"""The order in which score rules are read: by column, and within a column by their cuts.

This is apart from the order in which they are kept and added, which is strongest first. So a
change of layout never changes a prediction, even in its last bit.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from syllog.rules.domains import Domain
from syllog.rules.formula import Formula, leaf_name, leaves, ramps_in, values_of
from syllog.rules.literals import value_key
from syllog.rules.statements import ScoreRule, column_of, strength
from syllog.rules.text.printer import format_formula

# A step puts every row at 0 or 1, and a ramp puts many between. For the same mean its standard
# deviation is 0.58 of a step's if the rows lie evenly along it, and more if some lie beyond it.
_RAMP_SPREAD = 0.7


def group_rules(
    rules: Sequence[ScoreRule], domains: Mapping[str, Domain], n_outputs: int
) -> dict[str | None, tuple[int, ...]]:
    """The places of each column's own rules, and last, under None, those of all other rules."""
    keys = [_key(rule.condition, domains) for rule in rules]
    sways = [_sway(rule, n_outputs) for rule in rules]
    places = defaultdict(list)
    for at in sorted(range(len(rules)), key=keys.__getitem__):
        places[column_of(rules[at])].append(at)
    together = sorted(places.pop(None, ()), key=lambda at: -sways[at])
    columns = sorted(places, key=lambda name: -math.fsum(sways[at] for at in places[name]))
    groups = {name: tuple(places[name]) for name in columns}
    return groups | {None: tuple(together)} if together else groups


def rule_codes(conditions: Sequence[Formula], domains: Mapping[str, Domain]) -> tuple[str, ...]:
    """The codes R1, R2 and so on, numbered in the order of the columns' names and their cuts.

    Weights play no part in that order, so a rule keeps its code when they change.
    """
    order = sorted(range(len(conditions)), key=lambda at: _key(conditions[at], domains))
    numbers = {at: number for number, at in enumerate(order, 1)}
    return tuple(f"R{numbers[at]}" for at in range(len(conditions)))


def _sway(rule: ScoreRule, n_outputs: int) -> float:
    """Roughly the standard deviation of what a rule adds, which measures its importance.

    A rule without a coverage is taken to hold on half of the rows, where that is largest.
    """
    share = 0.5 if rule.coverage is None else rule.coverage
    shape = _RAMP_SPREAD if rule.condition and ramps_in(rule.condition) else 1
    return strength(rule, n_outputs) * shape * math.sqrt(share * (1 - share))


def _key(condition: Formula | None, domains: Mapping[str, Domain]) -> tuple[Any, ...]:
    """What rules are sorted by: first their columns, and then their cuts.

    A rule that tests only for special codes or missing values comes after those with cuts.
    """
    assert condition is not None
    names = sorted(set(map(leaf_name, leaves(condition))))
    cuts: list[Any] = []
    if len(names) == 1 and (domain := domains.get(names[0])):
        rank = domain.position if domain.column.ordered else value_key
        values = [value for leaf in leaves(condition) for value in values_of(leaf)]
        cuts = sorted(rank(x) for x in values if value_key(x)[1] not in domain.column.special)
    return len(names) > 1, names, not cuts, cuts, format_formula(condition)
