"""Words for which members of an `at_least` a row meets."""

from collections.abc import Iterator, Mapping, Sequence

from syllog.rules import (
    AtLeast,
    Formula,
    RuleSet,
    children,
    format_formula,
    leaf_name,
    leaves,
    needs_order,
)


def members_of(condition: Formula, rules: RuleSet) -> list[Formula]:
    """The conditions that a rule counts, once each. A rule that can hold in part has none."""
    return [*dict.fromkeys(_members(condition))] if rules.evaluator.is_crisp(condition) else []


def format_met(
    members: Sequence[Formula], truths: Sequence[float], codes: Mapping[str, str]
) -> str:
    """How many members hold, and which. `codes` words the special codes that the row holds.

    A member that holds only by taking a code for an amount says so.
    """
    met = []
    for member in (x for x, truth in zip(members, truths, strict=True) if truth):
        compared = dict.fromkeys(leaf_name(x) for x in leaves(member) if needs_order(x))
        notes = [codes[x] for x in compared if x in codes]
        met.append(", as ".join([format_formula(member), *notes]))
    listed = f" ({'; '.join(met)})" if met else ""
    return f"the row meets {len(met) or 'none'} of {len(members)} conditions{listed}"


def _members(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, AtLeast):
        yield from formula.operands
    else:
        for child in children(formula):
            yield from _members(child)
