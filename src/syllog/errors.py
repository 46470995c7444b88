"""The errors and warnings that syllog raises, and the checks that every folder shares."""

import math
import sys
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path
from typing import Any

MAX_COUNT = 1_000_000  # of whatever has no limit of its own
_EXTRAS = {
    "neural": ("torch", "safetensors"),
    "vision": ("torch", "safetensors", "PIL", "transformers"),
    "onnx": ("onnx", "onnxruntime"),
}


class SyllogError(ValueError):
    """A mistake in what the user gave: one line that names the cause and the fix."""


class MissingExtraError(SyllogError, ImportError):
    """A feature needs packages that the base install leaves out."""


class SyllogWarning(UserWarning):
    """Something that the user should know about a result that is still valid."""


def warn(message: str) -> None:
    """Give a `SyllogWarning` from the first caller outside the package."""
    package, frame, level = Path(__file__).parent, sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SyllogWarning, stacklevel=level)


def quietly() -> AbstractContextManager[Any]:
    """For work on rows that were warned of already, or that a search made up."""
    return warnings.catch_warnings(action="ignore", category=SyllogWarning)


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """The end of an error message that suggests the nearest known name, or "" if none is near."""

    def key(text: object) -> str:
        return str(text).strip().casefold()[:100]  # comparing takes the square of the length

    folded = {key(option): option for option in known}
    nearest = get_close_matches(key(name), folded, n=1)
    return f"; did you mean {folded[nearest[0]]!r}?" if nearest else ""


def require_extra(extra: str, feature: str) -> None:
    if not all(map(find_spec, _EXTRAS[extra])):
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra: "
            f'run pip install ".[{extra}]" in your copy of syllog'
        )


def require_counts(most: int = MAX_COUNT, least: int = 1, **counts: object) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral) or not least <= int(count) <= most:
            raise SyllogError(
                f"{name} must be a whole number from {least} to {most:,}, not {count!r}"
            )


def require_positive(**numbers: object) -> None:
    for name, number in numbers.items():
        if not isinstance(number, Real) or not 0 < float(number) < math.inf:
            raise SyllogError(f"{name} must be a number above 0, not {number!r}")
