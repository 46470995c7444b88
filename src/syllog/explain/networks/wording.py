"""A network's rules in columns and values.

A rule may read mixes of facts, or other rules. Its weights are multiplied through those, down to
conditions on single inputs, and it is worded by the columns that then weigh most.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from syllog.explain.cells import as_array
from syllog.nn import (
    CONNECTIVES,
    BetaFacts,
    InteractionFacts,
    LogitAndRules,
    PairRules,
    RuleNetwork,
    ThresholdFacts,
    comparison,
)
from syllog.rules import format_name

N_TERMS = 5  # The most columns that are worded with a value. As many again are only named.
ENOUGH = 0.8  # Once this share of the weight is worded, further columns are only named.
NEARLY = 0.9  # But a column that weighs this share of a worded one is worded too.
SLIGHT = 0.005  # A smaller share would be printed as 0%.
TWIN_GAP = 0.1  # Rules whose shares differ by less than this in all would be read as one rule.

Phrase = Callable[[int, float, bool], str]  # an input, a threshold on it, and whether above it


class _Conditions(NamedTuple):
    """Thresholds shaped (per input, inputs), and each fact's signed weights on them, flattened.

    `facts` is None where the facts are these conditions themselves.
    """

    thresholds: NDArray[Any]
    facts: NDArray[Any] | None


class NetworkWording:
    """Words for one network, as its weights are now.

    `phrase` words a threshold on an input. `columns` names each input's column, where several
    inputs come from one.
    """

    def __init__(
        self,
        network: RuleNetwork,
        names: Sequence[str],
        phrase: Phrase | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        self._network = network
        self._phrase = phrase or (lambda at, cut, above: comparison(names[at], cut, above))
        self._columns, self._column_of = np.unique(columns or names, return_inverse=True)
        self._marks = [x[~np.isnan(x)] for x in as_array(network.landmarks).T]
        self._two_valued = [at for at, marks in enumerate(self._marks) if len(marks) == 2]

    def rules(self, numbers: Sequence[int]) -> list[str]:
        found = self._weighed(numbers)
        return [f"{kind} {self._by_column(weights)}" for kind, weights in found]

    def twins(self, numbers: Sequence[int]) -> NDArray[np.bool_]:
        """For each pair of these rules, whether they weigh the same conditions nearly alike."""
        found = self._weighed(numbers)
        kinds = np.array([kind for kind, _ in found])
        shares = np.array([weights.ravel() for _, weights in found])
        shares = _as_shares(shares.reshape(len(found), self._conditions.thresholds.size))
        return (kinds[:, None] == kinds) & (cdist(shares, shares, "cityblock") <= TWIN_GAP)

    def _weighed(self, numbers: Sequence[int]) -> list[tuple[str, NDArray[Any]]]:
        """The words that start each rule's text, and its signed weights on the conditions."""
        found = {}
        first, below = 0, self._conditions.facts
        layer: Any
        for layer in self._network.layers:
            kinds, weights = _kinds_and_weights(layer.rules)
            weights = weights if below is None else weights @ below
            own = [n - first for n in numbers if first <= n < first + len(weights)]
            for at, netted in zip(own, self._netted(weights[own]), strict=True):
                found[first + at] = kinds[at], netted
            first, below = first + len(weights), _as_shares(weights)
        return [found[number] for number in numbers]

    def votes(self, weights: NDArray[Any]) -> list[str]:
        """Each row of signed weights on the facts, as a vote."""
        facts = self._conditions.facts
        netted = self._netted(weights if facts is None else weights @ facts)
        return [f"vote of {self._by_column(own)}" for own in netted]

    @cached_property
    def _conditions(self) -> _Conditions:
        parts = self._network.facts
        source = next(part for part in parts if isinstance(part, ThresholdFacts | BetaFacts))
        if isinstance(source, ThresholdFacts):
            thresholds, facts = as_array(source.thresholds), None
        else:
            # A weighted sum has no threshold on one column, so its sides are those of the median.
            thresholds = np.array([[np.median(x) if len(x) else 0.0 for x in self._marks]])
            facts = _as_shares(as_array(source.plane.weight))
        for part in parts:
            if isinstance(part, InteractionFacts):
                facts = np.eye(thresholds.size, dtype=np.float32) if facts is None else facts
                facts = np.vstack([facts, as_array(part.mix.weight) @ facts])
        thresholds = thresholds.astype(np.float64)
        thresholds[0, self._two_valued] = [self._marks[at].mean() for at in self._two_valued]
        return _Conditions(thresholds, facts)

    def _netted(self, weights: NDArray[Any]) -> NDArray[Any]:
        """Rows of signed weights on the conditions, each shaped like the thresholds."""
        weights = weights.reshape(len(weights), *self._conditions.thresholds.shape).copy()
        # All thresholds on an input of two values make one test, so their weights may cancel.
        for at in self._two_valued:
            weights[:, 0, at], weights[:, 1:, at] = weights[:, :, at].sum(axis=1), 0
        return weights

    def _by_column(self, weights: NDArray[Any]) -> str:
        """One rule's weights in words, by its columns' shares."""
        sizes, thresholds = np.abs(weights), self._conditions.thresholds
        if not sizes.any():
            return "no column"
        shares = np.bincount(self._column_of, sizes.sum(axis=0)) / sizes.sum()
        order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        lightest = shares[order[np.searchsorted(shares[order].cumsum(), ENOUGH)]]
        n_worded = min(N_TERMS, int(np.count_nonzero(shares >= NEARLY * lightest)))
        terms = []
        for column in order[:n_worded]:
            heaviest = (sizes * (self._column_of == column)).argmax()
            at = int(heaviest % len(self._column_of))
            text = self._phrase(at, thresholds.flat[heaviest], bool(weights.flat[heaviest] > 0))
            terms.append(f"{text} ({shares[column]:.0%})")
        rest = order[n_worded:]
        if shares[rest].sum() < SLIGHT:
            return ", ".join(terms)
        named = ", ".join(format_name(str(name)) for name in self._columns[rest[:N_TERMS]])
        more = f" and {len(rest) - N_TERMS} more" if len(rest) > N_TERMS else ""
        most = math.ceil(100 * shares[rest[0]])
        return f"{', '.join(terms)}; up to {most}% each: {named}{more}"


def _kinds_and_weights(rules: Any) -> tuple[list[str], NDArray[Any]]:
    """The words that start each rule's text, and signed weights on what the rules read."""
    if isinstance(rules, LogitAndRules):
        return ["vote of"] * rules.n_rules, as_array(rules.weights())
    if isinstance(rules, PairRules):
        return ["AND, rising with"] * rules.n_rules, _pair_weights(rules)
    blends = as_array(rules.blend()).T
    kinds = [
        f"{blend.max() / blend.sum():.0%} {CONNECTIVES[blend.argmax()].upper()}, rising with"
        for blend in blends
    ]
    # Only NOT falls as its facts rise.
    falls = 2 * blends[:, CONNECTIVES.index("not")] > blends.sum(axis=1)
    return kinds, as_array(rules.shares()) * np.where(falls, -1, 1)[:, None]


def _pair_weights(rules: PairRules) -> NDArray[Any]:
    return np.eye(rules.n_facts)[rules.pairs.cpu().numpy()].sum(axis=0)


def _as_shares(weights: NDArray[Any]) -> NDArray[Any]:
    return weights / np.maximum(np.abs(weights).sum(axis=1, keepdims=True), 1e-12)
