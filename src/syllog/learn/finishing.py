"""The last step of a fit: from fitted weights to the statements as they are printed."""

from collections import defaultdict
from functools import cache
from itertools import compress

import numpy as np

from syllog.learn.constraints.start import Given, Start
from syllog.learn.objectives.protocol import Fitted, Outputs
from syllog.learn.search.candidates import Candidates
from syllog.learn.search.conditions import Rule
from syllog.learn.search.draft import Model, Weighted, signs_of
from syllog.rules import Formula, ScoreRule, Statement, round_weight
from syllog.tables import Value


class Finisher:
    """Words models of one table. `given` has the rules that `start` keeps."""

    def __init__(
        self, outputs: Outputs, candidates: Candidates, given: Given, start: Start
    ) -> None:
        self._outputs, self._candidates, self._given, self._start = (
            outputs,
            candidates,
            given,
            start,
        )
        self._shares = outputs.row_weight / outputs.row_weight.sum()
        self._kept_coverage = [self._coverage(row) for row in given.truth]
        self._plain, self._worded = cache(self._plainer), cache(self._word)

    def statements(self, model: Model) -> list[Statement]:
        """Round the weights, refit the base to them on the training rows, and word the rules."""
        outputs, given, space = self._outputs, self._given, self._candidates.space
        model = tuple(map(self._turned, model))
        truth, ones = self._candidates.truth, np.ones(len(self._shares), dtype=np.float32)
        fits = [
            Fitted(
                np.array([ones, *compress(given.truth, free), *map(truth, rules)]),
                weights,
                signs_of(space, given, k, rules),
            )
            for k, (free, (rules, weights)) in enumerate(zip(given.free, model, strict=True))
        ]
        scores, kept = given.held_scores() * outputs.unit, np.zeros(given.held.shape)
        final, noise = outputs.task.objective.final_weights(outputs, fits, scores)
        pairs: dict[Rule, list[tuple[Value, float]]] = defaultdict(list)
        for k, (fit, rounded, (rules, _)) in enumerate(zip(fits, final, model, strict=True)):
            first = len(rounded) - len(rules)
            kept[k, given.free[k]] = rounded[:first]
            for row, rule, weight in zip(
                fit.design[1 + first :], rules, rounded[first:], strict=True
            ):
                row[:] = self._worded(rule)[2]
                if weight:
                    pairs[rule].append((outputs.labels[k], weight))
            scores[k] += np.einsum("k,kn->n", rounded, fit.design[1:], dtype=np.float64)
        base = outputs.task.objective.final_base(outputs, fits, scores, noise)
        return [
            ScoreRule(tuple(zip(outputs.labels, base, strict=True))),
            *self._start.statements(kept, self._kept_coverage),
            *(ScoreRule(tuple(own), *self._worded(rule)[:2]) for rule, own in pairs.items()),
        ]

    def _word(self, rule: Rule) -> tuple[Formula, float, np.ndarray]:
        space = self._candidates.space
        truth = space.actual_truth(rule, self._candidates.truth)
        return space.formula(rule), self._coverage(truth), truth

    def _coverage(self, truth: np.ndarray) -> float:
        return round_weight(float(truth @ self._shares))

    def _turned(self, output: Weighted) -> Weighted:
        """The same scores, with each lone condition on its plainer side."""
        rules, weights = tuple(map(self._plain, output.rules)), output.weights.copy()
        for at in range(-len(rules), 0):
            if rules[at] != output.rules[at]:
                weights[0] += weights[at]
                weights[at] *= -1
        return Weighted(rules, weights)

    def _plainer(self, rule: Rule) -> Rule:
        """A ramp rises, a set lists what it takes, and otherwise the smaller side is named.

        A value that turns up missing only after training then scores like the majority.
        """
        candidates, data = self._candidates, self._candidates.data
        for opposite in rule[0].opposite(data) if len(rule) == 1 else ():
            sides = [rule, (opposite,)]
            best = min(sides, key=lambda x: (x[0].is_awkward(data), candidates.coverage(x), x))
            total = candidates.truth(rule) + candidates.truth((opposite,))
            is_equal = np.abs(total - 1).max() < 1e-5 and len({*map(candidates.size, sides)}) == 1
            if is_equal and candidates.admits(best):
                return best
        return rule
