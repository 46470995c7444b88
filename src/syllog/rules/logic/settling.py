"""Which missing evidence would turn an unknown verdict into true or false."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product

import numpy as np
from numpy.typing import NDArray

from syllog.rules.domains import Domain
from syllog.rules.formula import Leaf, Not, Predicate, leaf_name, leaves
from syllog.rules.literals import format_number
from syllog.rules.logic.backward import DIGITS, Reasoning, crossed
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.questions import Question, open_questions
from syllog.rules.logic.strata import defined_heads, signed_leaves, stratify
from syllog.rules.statements import Implication, leaves_of
from syllog.rules.text.printer import format_formula, format_leaf_name

MAX_CASES = 20_000  # Of one size. It covers all sets of 9 predicates, and all pairs of 100.
MAX_CELLS = 4_000_000  # Cases times predicates and conditions, which keeps memory near 200 MB.
_RANDOM_STARTS = 64  # Beyond the two that follow the rules' signs. They cost one batch together.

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


class SettlingSearch:
    """Tries further evidence by running the rules on it, with many cases in one batch.

    Every set of one item is tried, then of two, and so on while there are few enough. Beyond
    that, it answers all the questions at once and takes back each answer that is not needed.
    """

    def __init__(
        self,
        rules: Sequence[Implication],
        given: Mapping[Leaf, Interval],
        domains: Mapping[str, Domain],
    ) -> None:
        self._strata, self._given = stratify(rules), given
        self._rules: dict[Leaf, list[Implication]] = defaultdict(list)
        for rule in rules:
            self._rules[Predicate(rule.head)].append(rule)
        # A defined head follows from its rules, so it is their bodies that are asked about.
        every = dict.fromkeys([*leaves_of(rules), *self._rules, *given])
        defined = set(map(Predicate, defined_heads(rules))) - given.keys()
        self._questions = open_questions([x for x in every if x not in defined], given, domains)
        self._most_cases = min(MAX_CASES, MAX_CELLS // len(every))
        self._neighbours: dict[str, set[str]] = defaultdict(set)
        for rule in rules:
            for name in map(leaf_name, leaves(rule.body)):
                self._neighbours[name].add(rule.head)
                self._neighbours[rule.head].add(name)
        self._runs_backwards = not self._rules.keys() <= defined

    def settlements(self, target: Leaf, most: int) -> list[Settlement]:
        """Up to `most` for each verdict, with the fewest items first."""
        questions = self._relevant(target)
        found: dict[int, list[Case]] = {1: [], -1: []}
        settled: set[Case] = set()
        for size in range(1, len(questions) + 1):
            cases = list(islice(_cases(questions, size), self._most_cases + 1))
            if len(cases) > self._most_cases:
                wanted = [sign for sign, own in found.items() if len(own) < most]
                for sign, case in self._by_taking_back(target, questions, wanted):
                    found[sign] += [case] if case not in found[sign] else []
                break
            for case, sign in zip(cases, self._verdicts(target, questions, cases), strict=True):
                if sign:
                    settled.add(case)
                    if settled.isdisjoint(combinations(case, size - 1)):
                        found[sign].append(case)
            if min(map(len, found.values())) >= most:
                break
        ways: list[Settlement] = []
        for sign, own in found.items():
            texts: set[str] = set()
            # Cases that differ only in idle conditions read the same, so some spares are worded.
            for case in sorted(own, key=len)[: 10 * most]:
                if len(texts) < most:
                    way = self._worded(target, questions, case, sign)
                    ways += [way] if way.text not in texts else []
                    texts.add(way.text)
        return sorted(ways, key=lambda way: len(way.needs))

    def _relevant(self, target: Leaf) -> list[Question]:
        """Evidence acts forwards only, unless some head can have evidence and act backwards."""
        behind = {leaf_name(leaf) for leaf in self._wishes(target)}
        names = [*behind]
        for name in names if self._runs_backwards else ():  # The list grows.
            names += self._neighbours[name] - behind
            behind |= self._neighbours[name]
        return [q for q in self._questions if q.name in behind and target not in q.leaves]

    def _wishes(self, target: Leaf) -> dict[Leaf, bool]:
        """For all that lies behind the target, whether being true speaks for it where first met."""
        wishes, queue = {target: True}, [target]
        for head in queue:
            for rule in self._rules.get(head, ()):
                for leaf, sign in signed_leaves(rule.body, wishes[head] != rule.negated):
                    if leaf not in wishes:
                        wishes[leaf] = sign
                        queue.append(leaf)
        return wishes

    def _by_taking_back(
        self, target: Leaf, questions: Sequence[Question], wanted: Sequence[int]
    ) -> Iterator[tuple[int, Case]]:
        """For each wanted verdict, a set with no item to spare. A smaller one may exist."""
        wishes, rng = self._wishes(target), np.random.default_rng(0)
        picks = np.full((2 + _RANDOM_STARTS, len(questions)), -1)
        for at, question in enumerate(questions):
            if not wishes.keys().isdisjoint(question.leaves):
                merits = question.answers @ [2 * wishes.get(x, 0.5) - 1 for x in question.leaves]
                chance = rng.integers(len(merits), size=_RANDOM_STARTS)
                picks[:, at] = [merits.argmax(), merits.argmin(), *chance]
        signs = self._run(target, questions, picks)
        for sign in wanted:
            for start in picks[signs == sign][:1]:
                row = self._fewest(target, questions, start, sign).tolist()
                yield sign, tuple((at, answer) for at, answer in enumerate(row) if answer >= 0)

    def _fewest(
        self, target: Leaf, questions: Sequence[Question], picks: NDArray[np.int_], sign: int
    ) -> NDArray[np.int_]:
        """Find the answers that can each be spared, take back as many as can be, and repeat."""
        spare = np.flatnonzero(picks >= 0)
        while len(spare):
            tried = spare[: self._most_cases]
            alone = tried[:, None] == np.arange(len(picks))
            can_go = self._run(target, questions, np.where(alone, -1, picks)) == sign
            count = 0
            if can_go.any():
                fewer = np.where(np.logical_or.accumulate(alone[can_go]), -1, picks)
                count = np.flatnonzero(self._run(target, questions, fewer) == sign)[-1] + 1
                picks = fewer[count - 1]
            spare = np.concat([tried[can_go][count:], spare[len(tried) :]])
        return picks

    def _verdicts(
        self, target: Leaf, questions: Sequence[Question], cases: Sequence[Case]
    ) -> list[int]:
        places, answers = np.array(cases).transpose(2, 0, 1)
        picks = np.full((len(cases), len(questions)), -1)
        np.put_along_axis(picks, places, answers, axis=1)
        return self._run(target, questions, picks).tolist()

    def _run(
        self, target: Leaf, questions: Sequence[Question], picks: NDArray[np.int_]
    ) -> NDArray[np.int_]:
        """1 where the picked answers make the target true, -1 where false, and else 0.

        A pick of -1 is no answer. Answers that bring a new contradiction settle nothing.
        """
        picks = np.vstack([np.full(len(questions), -1), picks])  # The first row is today's audit.
        given = {leaf: Bounds(*np.array(truth)) for leaf, truth in self._given.items()}
        for question, picked in zip(questions, picks.T, strict=True):
            for leaf, truths in zip(question.leaves, question.answers.T, strict=True):
                ends = self._given.get(leaf, UNKNOWN)
                given[leaf] = Bounds(*(np.where(picked < 0, end, truths[picked]) for end in ends))
        known = Reasoning(self._strata, given, np).known
        rows = np.zeros(len(picks))
        lower, upper = (np.round(end + rows, DIGITS) for end in known[target])
        signs = (lower > 0.5).astype(int) - (upper < 0.5)
        for bounds in known.values():
            crosses = np.broadcast_to(crossed(bounds), len(picks))
            signs[crosses & ~crosses[0]] = 0
        return signs[1:]

    def _worded(
        self, target: Leaf, questions: Sequence[Question], case: Case, sign: int
    ) -> Settlement:
        """Of a column's conditions, only those are named that the verdict needs."""
        chosen = [(questions[at], answer) for at, answer in case]
        parts = [
            Question(question.name, (leaf,), np.array([[truth]]))
            for question, answer in chosen
            for leaf, truth in zip(question.leaves, question.answers[answer], strict=True)
        ]
        picks = np.zeros(len(parts), int)
        if len(parts) > len(case):
            picks = self._fewest(target, parts, picks, sign)
        truths = {
            part.leaves[0]: round(part.answers.item(), DIGITS)
            for part, pick in zip(parts, picks, strict=True)
            if pick == 0
        }
        verdict = "true" if sign > 0 else "false"
        return Settlement(
            verdict,
            tuple(question.name for question, _ in chosen),
            {format_leaf_name(leaf): truth for leaf, truth in truths.items()},
            f"{verdict} if {' and '.join(map(_finding, truths, truths.values()))}",
        )


def _cases(questions: Sequence[Question], size: int) -> Iterator[Case]:
    """Every way to answer this many of the questions."""
    options = [[(at, x) for x in range(len(q.answers))] for at, q in enumerate(questions)]
    for chosen in combinations(options, size):
        yield from product(*chosen)


def _finding(leaf: Leaf, truth: float) -> str:
    if truth in (0, 1):
        return format_formula(leaf if truth else Not(leaf))
    return f"{format_formula(leaf)} is {format_number(round(truth, 3))}"
