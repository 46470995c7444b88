"""An audit's parts as lines for a person to read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from syllog.rules.literals import escape, format_name, format_truth
from syllog.rules.logic.contradictions import Contradiction
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.trail import Step, meet

_MOST_NAMED = 4  # A contradiction spreads to all that follows from it. Its title names this many.
_TRUTHS = {(1.0, 1.0): "true", (0.0, 0.0): "false"}


@lru_cache(4096)
def format_bounds(bounds: Interval) -> str:
    lower, upper = map(format_truth, bounds)
    return f"[{lower}, {upper}]"


def bounds_line(bounds: Interval, text: str) -> str:
    return f"    {format_bounds(bounds):<14}  {text}"


def telling_steps(
    steps: Mapping[str, Sequence[Step]], is_open: Callable[[str], bool]
) -> dict[str, list[Step]]:
    """The steps that tell a reader something. `is_open` says whether a verdict is unknown."""
    shown = {name: [x for x in own if _adds(x, own, is_open)] for name, own in steps.items()}
    # A rule that ran backwards from a head gives that head's bounds back when it runs forwards.
    reversed_rules = {x.rule for own in shown.values() for x in own if x.kind == "backward"}
    for own in shown.values() if reversed_rules else ():
        required = meet(step.bounds for step in own if step.kind in ("evidence", "backward"))
        own[:] = [
            step
            for step in own
            if not (step.kind == "forward" and step.rule in reversed_rules)
            or required == UNKNOWN
            or _tightens(step, required)
        ]
    return shown


def predicate_lines(
    name: str, bounds: Interval, verdict: str, shown: Mapping[str, Sequence[Step]], width: int
) -> list[str]:
    """A predicate's bounds and verdict, with its steps below."""
    line = f"{escape(name):<{width}}  {format_bounds(bounds):<14}  {verdict}"
    if not (steps := shown[name]):
        return [f"{line} (no evidence)"]
    if len(steps) == 1 and steps[0].kind == "evidence":
        return [f"{line} ({'the evidence allows either' if verdict == 'unknown' else 'given'})"]
    return [line, *(bounds_line(step.bounds, _source(step, shown)) for step in steps)]


def contradiction_lines(conflict: Contradiction, stated: Mapping[str, Interval]) -> Iterator[str]:
    """A title, and a line for each item of the conflict."""
    # The predicates that the conflict itself mentions come before its consequences.
    mentioned = "\n".join([*conflict.rules, *conflict.evidence])
    names = sorted(conflict.predicates, key=lambda name: name not in mentioned)
    if len(names) > _MOST_NAMED + 1:
        names[_MOST_NAMED - 1 :] = [f"{names[_MOST_NAMED - 1]} and {len(names) - _MOST_NAMED} more"]
    title = ", ".join(names)
    yield f"Contradiction in {escape(title)}. These cannot all hold:"
    for name in conflict.evidence:
        yield f"    {escape(name)} is given as {_truth(stated[name])}"
    yield from (f"    {line}" for entry in conflict.rules for line in entry.split("\n"))
    yield from (f"    {escape(name)} has exactly one value" for name in conflict.columns)
    yield from (f"    {escape(name)} has no other cause" for name in conflict.closed)
    if not conflict.is_minimal:
        yield "    (A part of these may be enough.)"


def _adds(step: Step, steps: Sequence[Step], is_open: Callable[[str], bool]) -> bool:
    """Whether a step is worth showing.

    A rule that decides nothing is shown only while the verdict is unknown. A backward step is shown
    only if it tightens what is already given.
    """
    if step.kind == "backward":
        return _tightens(step, meet(x.bounds for x in steps if x.kind == "evidence" or _denies(x)))
    return step.kind != "forward" or step.bounds != UNKNOWN or is_open(step.predicate)


def _tightens(step: Step, bounds: Interval) -> bool:
    return meet([bounds, step.bounds]) != bounds


def _denies(step: Step) -> bool:
    return step.kind == "forward" and (step.rule or "").endswith(f"~{format_name(step.predicate)}")


def _truth(bounds: Interval) -> str:
    lower, upper = map(format_truth, bounds)
    return _TRUTHS.get(bounds) or (lower if lower == upper else f"{lower} to {upper}")


def _source(step: Step, steps: Mapping[str, Sequence[Step]]) -> str:
    if step.kind == "column":
        own = (meet(x.bounds for x in steps[name] if x.kind != "column") for name in step.reads)
        causes = [f"{escape(x)} is {_truth(ends)}" for x, ends in zip(step.reads, own, strict=True)]
        return f"because {' and '.join(causes) or 'no value of its column gives another truth'}"
    words = {"evidence": "given", "forward": "by ", "backward": "backwards by "}
    return words[step.kind] + (step.rule or "")
