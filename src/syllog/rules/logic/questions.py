"""What could still be found out about a case, and the answers that each question can have."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from syllog.errors import quietly
from syllog.rules.domains import Domain
from syllog.rules.formula import IsMissing, Leaf, Predicate, Ramp, leaf_name
from syllog.rules.links import Floats
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.unknowns import telling_values
from syllog.rules.run.evaluator import Evaluator
from syllog.tables import Table


@dataclass(frozen=True, eq=False)
class Question:
    """One predicate, or one column, whose value settles all of its conditions at once.

    `answers` has a row for each answer, with a truth for each of `leaves`.
    """

    name: str
    leaves: tuple[Leaf, ...]
    answers: Floats


def open_questions(
    observable: Sequence[Leaf], evidence: Mapping[Leaf, Interval], domains: Mapping[str, Domain]
) -> list[Question]:
    """A question for each predicate and column that the evidence leaves some room for."""
    by_name = defaultdict(list)
    for leaf in observable:
        by_name[leaf_name(leaf)].append(leaf)
    questions = []
    for name, own in by_name.items():
        lower, upper = np.array([evidence.get(leaf, UNKNOWN) for leaf in own]).T
        if not (is_open := lower < upper).any():
            continue
        answers = _answers(own, domains.get(name))
        # A graded truth goes to either end of its bounds. A test has to agree with what is known.
        is_graded = [isinstance(leaf, Predicate | Ramp) for leaf in own]
        possible = answers.clip(lower, upper)
        answers = possible[((possible == answers) | is_graded).all(axis=1)]
        leaves = tuple(leaf for leaf, asked in zip(own, is_open, strict=True) if asked)
        if len(answers):
            questions.append(Question(name, leaves, np.unique(answers[:, is_open], axis=0)[::-1]))
    return questions


def _answers(leaves: Sequence[Leaf], domain: Domain | None) -> Floats:
    """The truths that one value can give together, so that `x > 5` never goes with `x < 3`."""
    gap = IsMissing(leaf_name(leaves[0]))
    values = telling_values([*leaves, gap], domain)
    if domain is None or values is None:
        return np.repeat([[1.0], [0.0]], len(leaves), axis=1)
    table = Table([gap.column], len(values), lambda _: values)
    with quietly():
        truths = Evaluator([*leaves, gap], (), {gap.column: domain}).bounds(table)[0]
    # As evidence, an empty value settles nothing unless the model was trained with gaps.
    return truths[(truths[:, -1] == 0) | domain.column.has_missing, :-1]
