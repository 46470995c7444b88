"""The array functions that inference uses, for Python floats.

This module stands in for NumPy as `xp` where there is only one case. NumPy takes several
microseconds to start each operation, which would then be most of the work.
"""

import builtins
import math
import sys
from types import SimpleNamespace

inf = math.inf
any = builtins.bool

_FLOAT = SimpleNamespace(eps=sys.float_info.epsilon)


def clip(x: float, low: float, high: float | None) -> float:
    return low if x < low else high if high is not None and x > high else x


def round(x: float, decimals: int) -> float:
    return builtins.round(x, decimals)


def maximum(a: float, b: float) -> float:
    return a if a > b else b


def minimum(a: float, b: float) -> float:
    return a if a < b else b


def where(test: bool, a: float, b: float) -> float:
    return a if test else b


def zeros(like: object) -> float:
    return 0.0


def ones(like: object) -> float:
    return 1.0


def finfo(dtype: object) -> SimpleNamespace:
    return _FLOAT


zeros_like = zeros
