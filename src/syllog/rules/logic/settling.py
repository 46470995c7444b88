"""Which missing evidence would turn an unknown verdict into true or false."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, product, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.rules.formula import IsMissing, Leaf, Predicate, leaf_name
from syllog.rules.logic.backward import DIGITS, Reasoning, crossed
from syllog.rules.logic.columns import ColumnValues
from syllog.rules.logic.evidence import UNKNOWN, Stated
from syllog.rules.logic.findings import Findings, format_finding, with_implied
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.questions import Question, column_question, predicate_question
from syllog.rules.logic.strata import defined_heads, signed_leaves, stratify
from syllog.rules.statements import Implication, leaves_of
from syllog.rules.text.printer import format_leaf_name

# A case is a set of answers to try. This is the most cases of one size, which is enough for all
# sets of 9 predicates and for all pairs of 100.
MAX_CASES = 20_000
# The most cases times predicates and conditions, which keeps memory near 200 MB.
MAX_CELLS = 4_000_000
# Random sets of answers to start taking back from, besides the two that speak most for and most
# against the target. They all run in one batch, so they cost little.
_RANDOM_STARTS = 64

Case = tuple[tuple[int, int], ...]  # Pairs of a question's place and that of its answer.


@dataclass(frozen=True)
class Settlement:
    """Further evidence that would settle a verdict, and of which no item can be spared.

    Attributes
    ----------
    verdict
        "true" or "false".
    needs
        The predicates and columns to find out about.
    evidence
        What they must show: a truth for each predicate, and for each condition by its text.
    text
        The same as a line for a person to read.
    """

    verdict: str
    needs: tuple[str, ...]
    evidence: dict[str, float]
    text: str


class Problem(NamedTuple):
    """A verdict to settle, with its rules, evidence and open columns, and the names to ask for."""

    target: Leaf
    rules: tuple[Implication, ...]
    given: Stated
    columns: tuple[ColumnValues, ...]
    asked: tuple[str, ...]


def find_settlements(problem: Problem, most: int) -> list[Settlement]:
    """Up to `most` ways for each verdict, with the fewest items first."""
    return _Search(problem).settlements(most)


class _Search:
    """Tries further evidence by running the rules on it, with many cases in one batch.

    Every set of one item is tried, then of two, and so on while there are few enough. Then it
    goes on with only the questions behind the target, since the others can reach it only backwards.
    Beyond that, it answers all of those at once and takes back each answer that is not needed.
    """

    def __init__(self, problem: Problem) -> None:
        self._target, self._columns = problem.target, problem.columns
        self._strata, self._given = stratify(problem.rules), dict(problem.given)
        self._rules: dict[Leaf, list[Implication]] = defaultdict(list)
        for rule in problem.rules:
            self._rules[Predicate(rule.head)].append(rule)
        read = {*leaves_of(problem.rules), *self._rules}
        self._most_cases = min(MAX_CASES, MAX_CELLS // len({*read, *self._given}))

        # A defined head follows from its rules, so it is their bodies that are asked about.
        defined = {x for x in defined_heads(problem.rules) if Predicate(x) not in self._given}
        columns = {column.name: column for column in problem.columns}
        questions = (
            column_question(columns[name], read, self._given)
            if name in columns
            else predicate_question(Predicate(name), self._given)
            for name in problem.asked
            if name not in defined and name != leaf_name(self._target)
        )
        self._wishes = self._find_wishes()
        asked = [question for question in questions if question]
        behind = [x for x in asked if not self._wishes.keys().isdisjoint(x.leaves)]
        # Those behind the target come first, so that each has the same place in both lists.
        self._behind, self._questions = behind, list(dict.fromkeys([*behind, *asked]))

    def settlements(self, most: int) -> list[Settlement]:
        found: dict[int, list[Findings]] = {1: [], -1: []}
        settled: set[Case] = set()
        counts = zip_longest(_case_counts(self._questions), _case_counts(self._behind), fillvalue=0)
        questions = self._questions
        for size, (count, count_behind) in enumerate(counts, 1):
            wanted = [sign for sign, own in found.items() if len(own) < most]
            if count > self._most_cases or questions is self._behind:
                questions, count = self._behind, count_behind
            if not wanted or not count:
                break
            if count > self._most_cases:
                for sign, case in self._by_taking_back(wanted):
                    self._add(found[sign], [case], sign, most)
                break
            cases = list(_cases(questions, size))
            new: dict[int, list[Case]] = {1: [], -1: []}
            for case, sign in zip(cases, self._verdicts(questions, cases), strict=True):
                if sign:
                    settled.add(case)
                    if settled.isdisjoint(combinations(case, size - 1)):
                        new[sign].append(case)
            for sign in wanted:
                self._add(found[sign], new[sign], sign, most)
        ways = [_worded(findings, sign) for sign, own in found.items() for findings in own]
        return sorted(ways, key=lambda way: len(way.needs))

    def _add(self, ways: list[Findings], cases: Sequence[Case], sign: int, most: int) -> None:
        """Add these cases to the ways to settle the verdict, up to `most` ways.

        Where one way includes another, as `x < 92` includes `x < 85`, only the wider is kept.
        """
        # Cases that differ only in conditions which the verdict does not need give the same way. So
        # more cases are tried than there are ways to fill.
        for case in cases[: 10 * most]:
            if len(ways) < most:
                new = self._findings(case, sign)
                if not any(self._covers(old, new) for old in ways):
                    ways[:] = [*(old for old in ways if not self._covers(new, old)), new]

    def _covers(self, wider: Findings, narrower: Findings) -> bool:
        if not set(map(leaf_name, wider)) <= set(map(leaf_name, narrower)):
            return False
        return wider.items() <= with_implied(narrower, self._columns).items()

    def _find_wishes(self) -> dict[Leaf, bool]:
        """For each predicate and condition behind the target, whether its truth speaks for it.

        One that counts both ways gets the sign of the rule in which it is first met.
        """
        wishes, queue = {self._target: True}, [self._target]
        for head in queue:
            for rule in self._rules.get(head, ()):
                for leaf, sign in signed_leaves(rule.body, wishes[head] != rule.negated):
                    if leaf not in wishes:
                        wishes[leaf] = sign
                        queue.append(leaf)
        return wishes

    def _by_taking_back(self, wanted: Sequence[int]) -> Iterator[tuple[int, Case]]:
        """For each wanted verdict, a set with no item to spare. A smaller one may exist."""
        questions, rng = self._behind, np.random.default_rng(0)
        picks = np.full((2 + _RANDOM_STARTS, len(questions)), -1)
        for at, question in enumerate(questions):
            signs = [2 * self._wishes.get(leaf, 0.5) - 1 for leaf in question.leaves]
            merits = np.nan_to_num(question.answers, nan=0.5) @ signs
            chance = rng.integers(len(merits), size=_RANDOM_STARTS)
            picks[:, at] = [merits.argmax(), merits.argmin(), *chance]
        verdicts = self._run(questions, picks)
        for sign in wanted:
            for start in picks[verdicts == sign][:1]:
                row = self._fewest(questions, start, sign).tolist()
                yield sign, tuple((at, answer) for at, answer in enumerate(row) if answer >= 0)

    def _fewest(
        self, questions: Sequence[Question], picks: NDArray[np.int_], sign: int, fixed: int = 0
    ) -> NDArray[np.int_]:
        """Find the answers that can each be spared, take back as many as can be, and repeat.

        The first `fixed` answers always stay.
        """
        spare = fixed + np.flatnonzero(picks[fixed:] >= 0)
        while len(spare):
            tried = spare[: self._most_cases]
            alone = tried[:, None] == np.arange(len(picks))
            can_go = self._run(questions, np.where(alone, -1, picks)) == sign
            count = 0
            if can_go.any():
                fewer = np.where(np.logical_or.accumulate(alone[can_go]), -1, picks)
                still_settles = self._run(questions, fewer[1:]) == sign  # The first was just tried.
                count = np.flatnonzero([True, *still_settles])[-1] + 1
                picks = fewer[count - 1]
            spare = np.concat([tried[can_go][count:], spare[len(tried) :]])
        return picks

    def _verdicts(self, questions: Sequence[Question], cases: Sequence[Case]) -> list[int]:
        places, answers = np.array(cases).transpose(2, 0, 1)
        picks = np.full((len(cases), len(questions)), -1)
        np.put_along_axis(picks, places, answers, axis=1)
        return self._run(questions, picks).tolist()

    def _run(self, questions: Sequence[Question], picks: NDArray[np.int_]) -> NDArray[np.int_]:
        """1 where the picked answers make the target true, -1 where false, and else 0.

        A pick of -1 is no answer. Answers that bring a new contradiction settle nothing.
        """
        picks = np.vstack([np.full(len(questions), -1), picks])  # The first row is today's audit.
        given = {leaf: Bounds(*truth) for leaf, truth in self._given.items()}
        for question, picked in zip(questions, picks.T, strict=True):
            for leaf, truths in zip(question.leaves, question.answers.T, strict=True):
                ends = self._given.get(leaf, UNKNOWN)
                stays = (picked < 0) | np.isnan(truths[picked])
                given[leaf] = Bounds(*(np.where(stays, end, truths[picked]) for end in ends))
        known = Reasoning(self._strata, given, np, self._columns).known
        rows = np.zeros(len(picks))
        lower, upper = (np.round(end + rows, DIGITS) for end in known[self._target])
        signs = (lower > 0.5).astype(int) - (upper < 0.5)
        for bounds in known.values():
            crosses = np.broadcast_to(crossed(bounds, np), len(picks))
            signs[crosses & ~crosses[0]] = 0
        return signs[1:]

    def _findings(self, case: Case, sign: int) -> Findings:
        """What a case's answers show, naming only the conditions that the verdict needs."""
        # Whether a value is missing goes with any answer, so it is never taken back.
        fixed: dict[Leaf, float] = {}
        spare: dict[Leaf, float] = {}
        for at, answer in case:
            question = self._questions[at]
            for leaf, truth in zip(question.leaves, question.answers[answer].tolist(), strict=True):
                is_fixed = answer == question.gap or isinstance(leaf, IsMissing)
                (fixed if is_fixed else spare)[leaf] = truth
        if len(fixed) + len(spare) > len(case):
            # The narrowest are taken back first, so that `x < 92` stays rather than `x < 85`.
            spare = dict(sorted(spare.items(), key=self._width))
            truths = fixed | spare
            parts = [Question("", (leaf,), np.array([[truths[leaf]]])) for leaf in truths]
            picks = self._fewest(parts, np.zeros(len(parts), int), sign, len(fixed))
            spare = {
                x: spare[x] for x, pick in zip(spare, picks[len(fixed) :], strict=True) if not pick
            }
        findings: dict[Leaf, float] = {}
        for at, answer in case:
            question = self._questions[at]
            own = {leaf: round(spare[leaf], DIGITS) for leaf in question.leaves if leaf in spare}
            findings |= own or {IsMissing(question.name, negated=answer != question.gap): 1.0}
        return findings

    def _width(self, finding: tuple[Leaf, float]) -> tuple[int, float]:
        """How many of its column's values agree with a finding. Of equals, a false one is less."""
        leaf, truth = finding
        owners = (column for column in self._columns if leaf in column.leaves)
        return sum(np.sum(x.recorded[:, x.leaves.index(leaf)] == truth) for x in owners), truth


def _worded(findings: Findings, sign: int) -> Settlement:
    verdict = "true" if sign > 0 else "false"
    return Settlement(
        verdict,
        tuple(dict.fromkeys(map(leaf_name, findings))),
        {format_leaf_name(leaf): truth for leaf, truth in findings.items()},
        f"{verdict} if {' and '.join(map(format_finding, findings, findings.values()))}",
    )


def _case_counts(questions: Sequence[Question]) -> Iterator[int]:
    """How many ways there are to answer one of the questions, two of them, and so on."""
    ways = [1] * (len(questions) + 1)  # For each n, those that use only the first n questions.
    for _ in questions:
        more = (count * len(x.answers) for count, x in zip(ways, questions, strict=False))
        ways = [0, *accumulate(more)]
        yield ways[-1]


def _cases(questions: Sequence[Question], size: int) -> Iterator[Case]:
    """Every way to answer this many of the questions."""
    options = [[(at, x) for x in range(len(q.answers))] for at, q in enumerate(questions)]
    for chosen in combinations(options, size):
        yield from product(*chosen)
