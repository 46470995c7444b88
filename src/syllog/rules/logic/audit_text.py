"""An audit's parts as lines for a person to read."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from syllog.rules.literals import escape, format_number
from syllog.rules.logic.contradictions import Contradiction
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.trail import Step, meet

_MOST_NAMED = 4  # A contradiction spreads to all that follows from it. Its title names this many.
_TRUTHS = {(1.0, 1.0): "true", (0.0, 0.0): "false"}


@lru_cache(4096)
def format_bounds(bounds: Interval) -> str:
    lower, upper = (format_number(round(end, 3)) for end in bounds)
    return f"[{lower}, {upper}]"


def bounds_line(bounds: Interval, text: str) -> str:
    return f"    {format_bounds(bounds):<14}  {text}"


def predicate_lines(
    name: str, bounds: Interval, verdict: str, steps: Sequence[Step], width: int
) -> list[str]:
    """A predicate's bounds and verdict, above those of its steps that tell the reader something."""
    line = f"{escape(name):<{width}}  {format_bounds(bounds):<14}  {verdict}"
    if not steps:
        return [f"{line} (no evidence)"]
    shown = [step for step in steps if _is_telling(step, steps, verdict)]
    if len(shown) == 1 and shown[0].kind == "evidence":
        return [f"{line} ({'the evidence allows either' if verdict == 'unknown' else 'given'})"]
    return [line, *(bounds_line(step.bounds, _source(step)) for step in shown)]


def contradiction_lines(conflict: Contradiction, stated: Mapping[str, Interval]) -> Iterator[str]:
    """A title, and a line for each item of the conflict."""
    # The predicates that the conflict itself mentions come before its consequences.
    mentioned = "\n".join([*conflict.rules, *conflict.evidence])
    names = sorted(conflict.predicates, key=lambda name: name not in mentioned)
    title = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        title += f" and {len(names) - _MOST_NAMED} more"
    yield f"Contradiction in {escape(title)}. These cannot all hold:"
    for name in conflict.evidence:
        truth = _TRUTHS.get(stated[name]) or format_bounds(stated[name])
        yield f"    {escape(name)} is given as {truth}"
    yield from (f"    {line}" for entry in conflict.rules for line in entry.split("\n"))
    yield from (f"    {escape(name)} has exactly one value" for name in conflict.columns)
    if not conflict.is_minimal:
        yield "    (A part of these may be enough.)"


def _is_telling(step: Step, steps: Sequence[Step], verdict: str) -> bool:
    """A rule that decides nothing matters only to an open verdict, and an echo never does."""
    if step.kind == "backward":
        others = meet(x.bounds for x in steps if x.kind == "evidence" or _denies(x))
        return meet([others, step.bounds]) != others
    return step.kind != "forward" or step.bounds != UNKNOWN or verdict == "unknown"


def _denies(step: Step) -> bool:
    return step.kind == "forward" and (step.rule or "").endswith(f"~{step.predicate}")


def _source(step: Step) -> str:
    if step.kind == "column":
        if not step.reads:
            return "from the values that its column can have"
        return f"from {escape(' and '.join(step.reads))}, on the same column"
    words = {"evidence": "given", "forward": "by ", "backward": "backwards by "}
    return words[step.kind] + (step.rule or "")
