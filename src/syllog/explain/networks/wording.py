"""A network's rules in words. Each says what it is, a vote or a blend, with its main terms."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.explain.cells import as_array
from syllog.nn import (
    CONNECTIVES,
    BetaFacts,
    LogitAndRules,
    PairRules,
    RuleNetwork,
    SoftRules,
    ThresholdFacts,
    comparison,
)

N_TERMS = 3  # As many terms of a rule as fit on one line. The rest are summed as "others".

Phrase = Callable[[int, float, bool], str]  # an input, a threshold on it, and whether above it


class NetworkWording:
    """Words for one network, as its weights are now. `phrase` words a threshold on an input."""

    def __init__(
        self, network: RuleNetwork, names: Sequence[str], phrase: Phrase | None = None
    ) -> None:
        self._network, self._names = network, names
        self._phrase = phrase or (lambda at, cut, above: comparison(names[at], cut, above))
        self._facts: dict[tuple[int, bool], str] = {}

    def rules(self, numbers: Sequence[int]) -> list[str]:
        texts: dict[int, str] = {}
        first = before = 0
        layer: Any
        for depth, layer in enumerate(self._network.layers):
            own = [n - first for n in numbers if first <= n < first + layer.rules.n_rules]
            term = self.fact if depth == 0 else _rule_term(before)
            if isinstance(layer.rules, PairRules):
                pairs = layer.rules.pairs.T[own].tolist()
                found = [f"AND of {term(a, True)}, {term(b, True)}" for a, b in pairs]
            elif isinstance(layer.rules, LogitAndRules):
                found = self.votes(as_array(layer.rules.weights())[own], term)
            else:
                found = self._blends(layer.rules, own, term)
            texts.update(zip((first + n for n in own), found, strict=True))
            before, first = first, first + layer.rules.n_rules
        return [texts[number] for number in numbers]

    def votes(self, weights: NDArray[Any], term: Callable[[int, bool], str]) -> list[str]:
        """Each row of signed weights as a vote. Terms that read the same count as one."""
        texts = []
        for row, places in zip(weights, _largest(np.abs(weights), 4 * N_TERMS), strict=True):
            shares: dict[str, float] = {}
            total = float(np.abs(row).sum()) or 1.0
            for place, weight in zip(places, row[places].tolist(), strict=True):
                text = term(place, weight > 0)
                shares[text] = shares.get(text, 0) + abs(weight) / total
            shown = sorted(shares, key=shares.__getitem__, reverse=True)[:N_TERMS]
            shown = [text for text in shown if text == shown[0] or shares[text] >= 0.005]
            rest = max(1 - sum(shares[text] for text in shown), 0)
            terms = ", ".join(f"{text} ({shares[text]:.0%})" for text in shown)
            texts.append(f"vote of {terms}, others ({rest:.0%})")
        return texts

    def fact(self, number: int, holds: bool) -> str:
        """A fact or its opposite in words. Each is worded once, since many rules weigh it."""
        if (number, holds) not in self._facts:
            self._facts[number, holds] = self._new_fact(number, holds)
        return self._facts[number, holds]

    def _new_fact(self, number: int, holds: bool) -> str:
        part, numbers = self._source
        if number >= part.n_facts:
            return f"{'' if holds else 'not '}interaction {number - part.n_facts}"
        if isinstance(part, ThresholdFacts):
            return self._phrase(number % len(self._names), float(numbers.flat[number]), holds)
        plane = numbers[number]
        leaders = np.argsort(-np.abs(plane))[:2].tolist()
        terms = (f"{'high' if plane[at] > 0 else 'low'} {self._names[at]}" for at in leaders)
        return f"fact {number} [{', '.join(terms)}, ...]"

    @cached_property
    def _source(self) -> tuple[ThresholdFacts | BetaFacts, NDArray[Any]]:
        part = next(p for p in self._network.facts if isinstance(p, ThresholdFacts | BetaFacts))
        return part, as_array(part.plane.weight if isinstance(part, BetaFacts) else part.thresholds)

    def _blends(
        self, rules: SoftRules, own: list[int], term: Callable[[int, bool], str]
    ) -> list[str]:
        shares, blends = as_array(rules.shares())[own], as_array(rules.blend()).T[own]
        texts = []
        for row, places, blend in zip(shares, _largest(shares, N_TERMS), blends, strict=True):
            shown = [at for at in places if row[at] > 0]
            terms = [f"{term(at, True)} ({row[at]:.2f})" for at in shown]
            if (rest := row.sum() - row[shown].sum()) >= 0.005:
                terms.append(f"others ({rest:.2f})")
            kind = f"{blend.max() / blend.sum():.0%} {CONNECTIVES[blend.argmax()].upper()}"
            texts.append(f"{kind} of {', '.join(terms) or 'nothing'}")
        return texts


def _rule_term(first: int) -> Callable[[int, bool], str]:
    return lambda number, holds: f"{'' if holds else 'not '}rule {first + number}"


def _largest(values: NDArray[Any], count: int) -> list[list[int]]:
    """For each row, the places of its largest values, largest first."""
    count = min(count, values.shape[1])
    places = np.argpartition(-values, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(values, places, axis=1), axis=1, kind="stable")
    return np.take_along_axis(places, order, axis=1).tolist()
