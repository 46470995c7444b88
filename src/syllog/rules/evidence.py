"""What a person states of predicates and columns, as bounds."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean
from syllog.rules.domains import Domain
from syllog.rules.formula import Leaf, Predicate, name_of
from syllog.rules.matrices import bounds_matrix
from syllog.rules.plan import Plan
from syllog.rules.statements import Implication, Statement, inputs_of
from syllog.tables import as_table

Interval = tuple[float, float]
Stated = tuple[tuple[Leaf, Interval], ...]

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


class EvidenceReader:
    """From one case's values to the bounds of the predicates and conditions that they settle."""

    def __init__(self, statements: Sequence[Statement], domains: Mapping[str, Domain]) -> None:
        heads = (Predicate(rule.head) for rule in statements if isinstance(rule, Implication))
        self._leaves = list(dict.fromkeys([*inputs_of(statements), *heads]))
        self._names = set(map(name_of, self._leaves))
        self._plan = lru_cache(8)(lambda tests: Plan(tests, (), domains))

    def __call__(self, evidence: Mapping[str, Any]) -> Stated:
        if not hasattr(evidence, "items"):
            raise SyllogError(
                f"evidence is a dict of names and truths, not a {type(evidence).__name__}"
            )
        evidence = dict(evidence.items())
        for name in evidence:
            if name not in self._names:
                hint = did_you_mean(name, self._names) or "; leave it out"
                raise SyllogError(f"the rules have no predicate or column {name!r}{hint}")
        given = [leaf for leaf in self._leaves if name_of(leaf) in evidence]
        truths: list[tuple[Leaf, Interval | None]] = [
            (x, read_truth(x.name, evidence[x.name])) for x in given if isinstance(x, Predicate)
        ]
        tests = tuple(leaf for leaf in given if not isinstance(leaf, Predicate))
        truths += zip(tests, ((x, x) for x in self._test(tests, evidence)), strict=True)
        return tuple((leaf, truth) for leaf, truth in truths if truth)

    def _test(self, tests: tuple[Leaf, ...], evidence: dict[str, Any]) -> list[float]:
        if not tests:
            return []
        plan = self._plan(tests)
        if (found := plan.row(evidence)) is not None:
            return [float(found[0][slot]) for slot in plan.slots if slot is not None]
        row = {name: evidence[name] for name in map(name_of, tests)}
        for name, value in row.items():
            if np.ndim(value):
                raise SyllogError(f"the column {name!r} takes one value; leave it out if unknown")
        return bounds_matrix(plan, as_table(row))[0, 0].tolist()
