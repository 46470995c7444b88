"""Numbers that stand for something else, such as -7 for "never", and lie in no range."""

from collections.abc import Collection, Mapping, Sequence
from typing import cast

import numpy as np

from syllog.errors import SyllogError
from syllog.rules import Compare, Formula, InSet, Or, as_written, forms_of
from syllog.tables import Numbers, Table, Value


def special_codes(
    table: Table, special: Mapping[str, Collection[float]], ordered: Collection[str]
) -> dict[str, tuple[float, ...]]:
    """Each column's codes, checked and sorted. The `ordered` columns can have none."""
    codes = {}
    for name, listed in special.items():
        data = table[name]
        values = np.array(list(listed) if isinstance(listed, Collection) else [listed])
        if not isinstance(data, Numbers) or data.is_date or name in ordered:
            raise SyllogError(f"special codes need a column of numbers, and {name!r} is not one")
        if values.dtype.kind not in "iuf" or not np.isfinite(values).all() or len(values) > 100:
            raise SyllogError(f"the special codes of {name!r} must be up to 100 finite numbers")
        written = {as_written(float(value)) for value in values}
        written -= {single for code in written for single in forms_of(code)[1:]}
        if written:
            codes[name] = tuple(sorted(written))
    return codes


def all_forms(codes: Sequence[Value]) -> tuple[float, ...]:
    """Each code, and also its float32 where that differs, as it does for -999.9."""
    return tuple(sorted(form for code in codes for form in forms_of(cast(float, code))))


def in_both_precisions(formula: Formula) -> Formula:
    """A condition on special codes that finds them in a float32 column too."""
    match formula:
        case Or((test, missing)):
            return Or((in_both_precisions(test), missing))
        case Compare(name, op, code) if len(all_forms([code])) > 1:
            return InSet(name, all_forms([code]), op == "!=")
        case InSet(name, codes, negated):
            return InSet(name, all_forms(codes), negated)
    return formula
