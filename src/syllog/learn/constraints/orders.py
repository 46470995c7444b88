"""Categories with an order, which are searched as their positions in it."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from syllog.errors import SyllogError, did_you_mean
from syllog.learn.prepare.binning import as_categories
from syllog.learn.prepare.examples import Examples
from syllog.learn.prepare.plain_orders import plain_order
from syllog.rules import Between, Compare, Formula, Or
from syllog.tables import Categories, Numbers, Value, describe


def orders_of(
    examples: Examples, ordered: Mapping[str, Sequence[Value]], monotone: Collection[str]
) -> dict[str, tuple[Value, ...]]:
    """The order of each column that is declared ordered, has an order of its own, or is monotone
    and holds yes and no."""
    table = examples.table
    orders = {name: order for name in examples.names if (order := _own_order(name, table[name]))}
    for name, levels in ordered.items():
        table[name]  # an unknown name is an error
        if (
            isinstance(levels, str)
            or not isinstance(levels, Collection)
            or len(set(levels)) < len(levels)
        ):
            raise SyllogError(f"ordered must list each category of {name!r} once, lowest first")
        orders[name] = tuple(v.item() if isinstance(v, np.generic) else v for v in levels)
    for name in monotone:
        if isinstance(table[name], Categories) and name not in orders:
            if describe(name, table[name]).kind != "boolean":
                raise SyllogError(
                    f"{name!r} cannot be monotone, since its categories have no order; "
                    "list them in ordered (--ordered)"
                )
            orders[name] = (False, True)
    return orders


def _own_order(name: str, data: Numbers | Categories) -> tuple[Value, ...] | None:
    """The order that a column comes with, if a model may list it, or that its labels have."""
    if isinstance(data, Numbers):
        return None
    if data.ordered:
        return data.levels if describe(name, data).ordered else None
    return plain_order(data.used_levels())


def positions_in(name: str, data: Numbers | Categories, order: Sequence[Value]) -> Numbers:
    """Each row's place in the order, which the search treats as a number."""
    data = as_categories(data, name)
    position = {level: at for at, level in enumerate(order)}
    for level in data.used_levels():
        if level not in position:
            hint = did_you_mean(level, order) or "; add it"
            raise SyllogError(f"the order of {name!r} lacks the category {level!r}{hint}")
    lookup = np.array([*(position.get(level, np.nan) for level in data.levels), np.nan])
    return Numbers(lookup[data.codes])


def with_levels(formula: Formula, order: Sequence[Value]) -> Formula:
    """A condition on positions in the order, reworded with the categories themselves."""

    def level(position: Value, step: int = 0) -> Value:
        assert isinstance(position, int | float)
        return order[math.floor(position) + step]

    match formula:
        case Or((test, missing)):
            return Or((with_levels(test, order), missing))
        case Compare(name, op, _) if isinstance(order[0], bool):
            return Compare(name, "==", order[op == ">"])
        case Compare(name, ">", position):
            return Compare(name, ">=", level(position, 1))
        case Compare(name, op, position):
            return Compare(name, op, level(position))
        case Between(name, low, high) if level(low, 1) == level(high):
            return Compare(name, "==", level(high))
        case Between(name, low, high):
            return Between(name, level(low, 1), level(high), low_closed=True)
    return formula
