"""What a person states of predicates and columns, as bounds."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean
from syllog.rules.domains import Domain
from syllog.rules.formula import Leaf, Predicate, name_of
from syllog.rules.matrices import bounds_matrix
from syllog.rules.plan import Plan
from syllog.tables import as_table

Interval = tuple[float, float]

_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_NO_EVIDENCE = ("", "?", "unknown")
_RANGE = re.compile(r"\.\.|\bto\b")


def read_truth(name: str, value: Any) -> Interval | None:
    """The bounds that a number, a boolean, a pair or a text states. None is no evidence."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return None
    if isinstance(value, str):
        if (text := value.strip().casefold()) in _NO_EVIDENCE:
            return None
        ends = _RANGE.split(_WORDS.get(text, text).replace(",", "."))
    else:
        ends = list(value) if isinstance(value, tuple | list) else [value]
    try:
        lower, upper = map(float, ends * 2 if len(ends) == 1 else ends)
    except (TypeError, ValueError):
        lower = upper = math.nan
    if not 0 <= lower <= upper <= 1:
        raise SyllogError(
            f"{name!r} is given as {value!r}; give a truth from 0 to 1, true, false, "
            "or bounds with the lower first, such as (0.8, 0.9) or the text 0.8 to 0.9"
        )
    return lower, upper


def read_evidence(
    evidence: Mapping[str, Any], leaves: Sequence[Leaf], domains: Mapping[str, Domain]
) -> dict[Leaf, Interval]:
    """The bounds of those predicates and conditions of which `evidence` says something."""
    if not hasattr(evidence, "items"):
        raise SyllogError(
            f"evidence is a dict of names and truths, not a {type(evidence).__name__}"
        )
    evidence, names = dict(evidence.items()), set(map(name_of, leaves))
    for name in evidence:
        if name not in names:
            hint = did_you_mean(name, names) or "; leave it out"
            raise SyllogError(f"the rules have no predicate or column {name!r}{hint}")
    stated = [leaf for leaf in leaves if name_of(leaf) in evidence]
    truths = {x: read_truth(x.name, evidence[x.name]) for x in stated if isinstance(x, Predicate)}
    found: dict[Leaf, Interval] = {leaf: truth for leaf, truth in truths.items() if truth}
    if tests := [leaf for leaf in stated if not isinstance(leaf, Predicate)]:
        for name in map(name_of, tests):
            if np.ndim(evidence[name]):
                raise SyllogError(f"the column {name!r} takes one value; leave it out if unknown")
        row = as_table({name: evidence[name] for name in map(name_of, tests)})
        lowers, uppers = bounds_matrix(Plan(tests, (), domains), row)[:, 0].tolist()
        found |= zip(tests, zip(lowers, uppers, strict=True), strict=True)
    return found
