"""The errors and warnings that syllog raises, and the checks that every folder shares."""

import math
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path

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


@dataclass(frozen=True)
class Notice:
    """What a warning says, in a form that adds up over the batches of a file.

    Parameters
    ----------
    topic
        A key that is equal for notices which differ only in their count or their example.
    word
        A function from a count to the message.
    count
        How many rows or cells it concerns.
    """

    topic: Hashable
    word: Callable[[int], str]
    count: int = 0

    def __str__(self) -> str:
        return self.word(self.count)


Listener = Callable[[Sequence[Notice]], None]

# Python's own warning filters belong to the whole process, so changing them for a block would
# silence other threads too. A context variable belongs to one thread or task.
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def warn(*parts: str | Notice) -> None:
    """Give one `SyllogWarning` that says all the parts, from the first caller outside the package.

    Parts with the same topic are added up. With no parts, there is no warning.
    """
    notices = _add_up(parts)
    if not notices:
        return
    if (listener := _listener.get()) is not None:
        listener(notices)
        return
    package, frame, level = Path(__file__).parent, sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(package):
        frame, level = frame.f_back, level + 1
    warnings.warn("; ".join(map(str, notices)), SyllogWarning, stacklevel=level)


@contextmanager
def warnings_to(listener: Listener) -> Iterator[None]:
    """Hand this thread's warnings to `listener` until the block ends, instead of giving them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def quietly() -> AbstractContextManager[None]:
    """Drop this thread's warnings, for rows that were warned of before or are made up."""
    return warnings_to(lambda notices: None)


@contextmanager
def merged_warnings() -> Iterator[None]:
    """Hold back warnings until the block ends, then give one for each topic, with the total."""
    held: list[Notice] = []

    def hold(notices: Sequence[Notice]) -> None:
        held[:] = _add_up([*held, *notices])

    with warnings_to(hold):
        yield
    for notice in held:
        warn(notice)


def _add_up(parts: Iterable[str | Notice]) -> list[Notice]:
    """One notice for each topic, in the words of its first, with the total count."""
    totals: dict[Hashable, Notice] = {}
    for notice in map(_as_notice, parts):
        first = totals.get(notice.topic)
        totals[notice.topic] = replace(first, count=first.count + notice.count) if first else notice
    return list(totals.values())


def _as_notice(part: str | Notice) -> Notice:
    return part if isinstance(part, Notice) else Notice(part, lambda count: part)


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """The end of an error message that suggests the nearest known name, or "" if none is near."""

    def key(text: object) -> str:
        return str(text).strip().casefold()[:100]  # comparing takes the square of the length

    folded = {key(option): option for option in known}
    nearest = get_close_matches(key(name), folded, n=1)
    return f"; did you mean {folded[nearest[0]]!r}?" if nearest else ""


def unreadable(path: object, error: OSError) -> SyllogError:
    """The error for a file that the system would not open or read."""
    return SyllogError(f"cannot read {path}: {error.strerror or error}")


def require_extra(extra: str, feature: str) -> None:
    """Raise an error that says how to install this extra, if `feature` cannot run without it."""
    if not all(map(find_spec, _EXTRAS[extra])):
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra: "
            f'run pip install ".[{extra}]" in your copy of syllog'
        )


def require_counts(most: int = MAX_COUNT, least: int = 1, **counts: object) -> None:
    """Refuse any keyword whose value is not a whole number from `least` to `most`."""
    for name, count in counts.items():
        if not isinstance(count, Integral) or not least <= int(count) <= most:
            raise SyllogError(
                f"{name} must be a whole number from {least} to {most:,}, not {count!r}"
            )


def require_positive(**numbers: object) -> None:
    """Refuse any keyword whose value is not a finite number above 0."""
    for name, number in numbers.items():
        if not isinstance(number, Real) or not 0 < float(number) < math.inf:
            raise SyllogError(f"{name} must be a number above 0, not {number!r}")
