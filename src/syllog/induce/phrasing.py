"""Putting a counting clause in its plainest words."""

from collections.abc import Iterable
from functools import reduce

from syllog.induce.clauses import Count
from syllog.induce.variables import is_empty
from syllog.learn import NO_TOP, BinCondition, Binned, CategoryBins, Interval, Subset, to_formula
from syllog.rules import And, AtLeast, Formula, Not, Xor


def count_formula(count: Count[BinCondition], data: Binned) -> Formula:
    """`at_least(k, ...)`, followed by `& ~at_least` if there is a top; or else `a ^ b ^ c`."""
    count = _plainest(count, data)
    members = tuple(to_formula((member,), data) for member in count.members)
    parts = [to_formula((condition,), data) for condition in count.given]
    if count.is_parity:
        odd = reduce(Xor, members)
        parts.append(odd if count.accepted[0] else Not(odd))
    else:
        parts.append(AtLeast(count.accepted[0], members))
        if count.has_top:
            parts.append(Not(AtLeast(count.accepted[-1] + 1, members)))
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def _plainest(count: Count[BinCondition], data: Binned) -> Count[BinCondition]:
    """The same clause with fewer members, or with their opposites where that reads better.

    "Exactly 2 of 6" reads better than "exactly 4 of their opposites", and a parity of columns that
    are true better than one of columns that are false.
    """
    members = _merged(count.members, data)
    size, accepted = len(members), count.accepted
    opposites = [member.opposite(data)[0] for member in members]
    if size < max(2, accepted[0]) or any(map(is_empty, opposites)):
        return count
    denies = [_is_denial(*pair, data) for pair in zip(members, opposites, strict=True)]
    if count.is_parity:
        members = [opposites[at] if denies[at] else members[at] for at in range(size)]
        accepted = range((accepted[0] + sum(denies)) % 2, size + 1, 2)
    else:
        accepted = range(accepted[0], min(accepted[-1], size) + 1)
        turned = range(size - accepted[-1], size - accepted[0] + 1)
        if turned[0] and (turned[0], size - sum(denies)) < (accepted[0], sum(denies)):
            members, accepted = opposites, turned
    return Count(tuple(members), accepted, count.given)


def _merged(members: Iterable[BinCondition], data: Binned) -> list[BinCondition]:
    """Members that never hold together count as one, so they are joined where one condition can."""
    merged: list[BinCondition] = []
    for member in members:
        is_same_column = bool(merged) and merged[-1].column == member.column
        both = _union(merged[-1], member) if is_same_column else None
        if both and not is_empty(both.opposite(data)[0]):
            merged[-1] = both
        else:
            merged.append(member)
    return merged


def _union(first: BinCondition, second: BinCondition) -> BinCondition | None:
    """One condition that holds where either of two on one column does, if there is such a one.

    The two are given in sorted order, in which `is missing` comes first.
    """
    if isinstance(first, Subset) and isinstance(second, Subset):
        is_disjoint = not first.members & second.members
        return first._replace(members=first.members | second.members) if is_disjoint else None
    assert isinstance(first, Interval)
    assert isinstance(second, Interval)
    is_threshold = second.low > 0 or 0 < second.high < NO_TOP
    return second._replace(missing=True) if first.high == 0 and is_threshold else None


def _is_denial(condition: BinCondition, opposite: BinCondition, data: Binned) -> bool:
    """Whether the condition reads `<=`, `!=` or `not missing`, or names the first of two values."""
    if isinstance(condition, Interval):
        return condition.low == 0 < condition.high
    column = data.columns[condition.column]
    assert isinstance(opposite, Subset)
    assert isinstance(column, CategoryBins)

    def texts(subset: Subset) -> list[str]:
        return sorted(str(v) for at, v in enumerate(column.levels, 1) if subset.members >> at & 1)

    own, others = texts(condition), texts(opposite)
    return len(own) > len(others) or (len(own) == len(others) and own < others)
