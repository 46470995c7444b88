"""A `RuleSet` as a torch module, whose thresholds and weights train and come back as rules."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from syllog.errors import SyllogError, require_positive
from syllog.nn.part import Part, require_trainable
from syllog.nn.soft_ramps import SoftRamps
from syllog.rules import (
    DAY,
    And,
    Between,
    Bounds,
    Compare,
    Evaluator,
    Feed,
    Formula,
    Header,
    IdentityLink,
    Implication,
    Leaf,
    Ramp,
    RuleSet,
    ScoreRule,
    Statement,
    formula_bounds,
    infer,
    inputs_of,
    map_formula,
    map_leaves,
    round_weight,
    stratify,
    warn_once,
)
from syllog.tables import Column, as_table, from_micros

CHUNK_ROWS = 8192  # The temporary tensors of this many rows stay in the processor's cache.


class _Cut(NamedTuple):
    """A threshold that trains. Where values come in steps, `centre` lies midway between two."""

    test: Compare
    centre: float
    scale: float
    step: float

    @classmethod
    def of(cls, test: Compare, position: float, column: Column) -> "_Cut":
        is_date = column.kind == "date"
        step = (DAY if is_date else 1.0) if column.whole else 0.0
        scale = column.spread or (30 * DAY if is_date else abs(position) or 1.0)
        if step:
            up = test.op in (">", "<=")
            position = step * (
                math.floor(position / step) + 0.5 if up else math.ceil(position / step) - 0.5
            )
        return cls(test, position, scale, step)

    def moved(self, shift: float, is_date: bool) -> Compare:
        """The condition with its threshold moved by `shift` times the scale, and rounded."""
        if not shift:
            return self.test
        position = self.centre + shift * self.scale
        if self.step:
            position = self.step * (math.floor if self.test.op in (">", "<=") else math.ceil)(
                position / self.step
            )
        else:
            position = (_rounded if is_date else _rounded_cut)(position, self.scale)
        return replace(self.test, value=from_micros(position) if is_date else position)


class SoftRuleSet(Part):
    """A rule set as a module whose thresholds and weights train. `rules.to_torch()` makes one.

    Each `x > t` on a number or date becomes `sigmoid((x - t) / (temperature * spread))`. A ramp
    stays as it is, and both its ends train. The connectives and implications are the rule set's
    own, so a conjunction is never truer than its least true part. Conditions that are written alike
    share one threshold. The parameters are changes from the given rules, on comparable scales, so
    one learning rate (such as 0.01) suits them all.

    Calling it on a table, or on a tensor from `encode`, gives (rows, classes) logits. For
    regression it gives (rows,) numbers, and for two classes the (rows,) logits of the second.

    Parameters
    ----------
    rules
        A rule set with at least one score rule.
    temperature
        The width of each sigmoid, as a share of its column's spread. As it nears 0, the module
        gives the rule set's own scores.

    Examples
    --------
    >>> soft = SoftRuleSet(RuleSet.parse("+2 to price if area > 50"))
    >>> soft({"area": [10, 50, 90]}).round(decimals=2).tolist()
    [0.0, 1.0, 2.0]
    """

    start: Tensor
    places: Tensor
    centres: Tensor
    scales: Tensor

    def __init__(self, rules: RuleSet, temperature: float = 0.05) -> None:
        super().__init__()
        rules = rules.in_log_odds()
        if rules.header is None:
            raise SyllogError("there is no score rule, so nothing to train: add one")
        require_positive(temperature=temperature)
        require_trainable(rules)
        self.rules, self.temperature = rules, temperature
        self._header: Header = rules.header
        self._domains = rules.domains
        self._statements = [_mapped(s, _split_range) for s in rules.statements]
        self._conditions = [
            s.condition for s in self._statements if isinstance(s, ScoreRule) and s.condition
        ]
        self._strata = stratify(s for s in self._statements if isinstance(s, Implication))
        read = inputs_of(self._statements)
        self._cuts = [cut for cut in map(self._cut, read) if cut]
        self._ramps = [leaf for leaf in read if isinstance(leaf, Ramp)]
        self._fixed = [leaf for leaf in read if not (self._cut(leaf) or isinstance(leaf, Ramp))]
        self.ramps = SoftRamps(self._ramps, self._domains) if self._ramps else None
        cut_columns = {cut.test.column for cut in self._cuts}
        self._columns = [name for name in self._domains if name in cut_columns]

        weights = rules.weights
        # Logits have a scale of their own. Weights in a target's units take that of the largest.
        largest = float(np.abs(weights[1:]).max(initial=0)) or 1.0
        self._unit = largest if isinstance(rules.link, IdentityLink) else 1.0
        doubles = {
            "start": weights.tolist(),
            "centres": [cut.centre for cut in self._cuts],
            "scales": [cut.scale * (1 if ">" in cut.test.op else -1) for cut in self._cuts],
        }
        for name, values in doubles.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float64))
        place = {name: at for at, name in enumerate(self._columns)}
        places = [place[cut.test.column] for cut in self._cuts]
        self.register_buffer("places", torch.tensor(places, dtype=torch.long))
        self.threshold_shifts = nn.Parameter(torch.zeros_like(self.centres))
        self.weight_shifts = nn.Parameter(torch.zeros_like(self.start))

    def encode(self, X: Any) -> Tensor:
        """A raw table as the tensor that the module reads, to put in a `DataLoader`.

        Parameters
        ----------
        X
            A table with the columns that the rules read.
        """
        table = as_table(X)
        names = dict.fromkeys([*self._columns, *(ramp.column for ramp in self._ramps)])
        feeds = {name: Feed(table, self._domains[name]) for name in names}
        read = {name: feed.read(slice(None)) for name, feed in feeds.items()}
        warn_once(surprise for feed in feeds.values() for surprise in feed.surprises())
        numbers = [read[name] for name in self._columns]
        numbers += self.ramps.encode(read) if self.ramps else []
        lower, upper = Evaluator(self._fixed, (), self._domains).bounds(table)
        return torch.from_numpy(np.column_stack([*numbers, lower, upper]))

    def weights(self) -> Tensor:
        """The score weights, shaped (1 + rules, outputs), with the base first.

        A rule's weight stays 0 for an output that it did not score.
        """
        free = self.start != 0
        free[0] = free.any(dim=0)
        return self.start + self._unit * self.weight_shifts * free

    def activations(self, X: Any) -> Tensor:
        """How far each score rule holds, shaped (rows, score rules).

        Parameters
        ----------
        X
            A raw table, or the tensor that `encode` made of one.
        """
        return torch.cat([self._activations(x) for x in self._chunks(X)])

    def forward(self, X: Any) -> Tensor:
        weights = self.weights()
        added = torch.cat([self._activations(x) @ weights[1:] for x in self._chunks(X)])
        scores = weights[0] + added
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores.squeeze(1)

    def _chunks(self, X: Any) -> Iterator[Tensor]:
        """The encoded rows in parts. Each column lies in one piece, as conditions read it."""
        x = X if isinstance(X, Tensor) else self.encode(X)
        if x.ndim != 2 or x.shape[1] != sum(self._sizes()):
            raise SyllogError(
                "this tensor is not the module's input: make it with module.encode(X)"
            )
        return (part.T.contiguous().to(self.start).T for part in x.split(CHUNK_ROWS))

    def _activations(self, x: Tensor) -> Tensor:
        numbers, on_ramps, lower, upper = x.split(self._sizes(), dim=1)
        values = numbers.T.index_select(0, self.places).T
        # A missing value is far on the false side of every threshold.
        distances = ((values - self.centres) / self.scales).nan_to_num(-1e30, 1e30, -1e30)
        moved = distances - self.threshold_shifts * self.scales.sign()
        truths = (moved / self.temperature).sigmoid().unbind(1)
        known: dict[Leaf, Bounds] = {
            cut.test: Bounds(truth, truth) for cut, truth in zip(self._cuts, truths, strict=True)
        }
        known.update(zip(self._fixed, map(Bounds, lower.unbind(1), upper.unbind(1)), strict=True))
        along = self.ramps(on_ramps).unbind(1) if self.ramps else ()
        known.update(zip(self._ramps, map(Bounds, along, along), strict=True))
        known = infer(self._strata, known, torch)
        held = [formula_bounds(f, known, torch).lower.expand(len(x)) for f in self._conditions]
        return torch.stack(held).to(x).T if held else x[:, :0]

    def to_rules(self, X: Any = None) -> RuleSet:
        """The rules with the present thresholds, ends and weights, rounded where they moved.

        Parameters
        ----------
        X
            A table on which to measure each rule's coverage anew. Without one, coverages are
            dropped once a threshold has moved.
        """
        moved: dict[Leaf, Formula] = {
            cut.test: cut.moved(shift, self._domains[cut.test.column].column.kind == "date")
            for cut, shift in zip(self._cuts, self.threshold_shifts.tolist(), strict=True)
        }
        moved.update(self.ramps.moved().items() if self.ramps else ())
        statements = [_mapped(s, lambda leaf: moved.get(leaf, leaf)) for s in self._statements]
        scoring = [s for s in statements if isinstance(s, ScoreRule)]
        implications = [s for s in statements if isinstance(s, Implication)]
        scoring = scoring if self.rules.base else [ScoreRule(()), *scoring]
        coverages = [rule.coverage if statements == self._statements else None for rule in scoring]
        if X is not None:
            plan = Evaluator(
                [r.condition for r in scoring if r.condition], implications, self._domains
            )
            coverages[1:] = map(round_weight, plan.bounds(as_table(X))[0].mean(axis=0))
        rules = [
            replace(rule, weights=pairs, coverage=coverage)
            for rule, pairs, coverage in zip(scoring, self._pairs(), coverages, strict=True)
            if pairs
        ]
        return RuleSet([*rules, *implications], self._header)

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.rules, self.temperature), {}  # which may have been lowered in training

    def _try_out(self) -> Tensor:
        return self(torch.zeros(1, sum(self._sizes())))

    def _sizes(self) -> list[int]:
        """The parts of an encoded row: cut columns, ramps, and two bounds of each other test."""
        return [len(self._columns), len(self._ramps), len(self._fixed), len(self._fixed)]

    def _rounded_weight(self, weight: float) -> float:
        if self._header.multiplied:  # What prints is what is rounded.
            return math.log(_rounded(math.exp(weight), math.exp(weight)))
        return _rounded(weight, self._unit)

    def _pairs(self) -> list[tuple[Any, ...]]:
        """Each rule's (output, weight) pairs, the base first, rounded where training moved them."""
        return [
            tuple(
                (output, new if new == old else self._rounded_weight(new))
                for output, old, new in zip(self._header.outputs, olds, news, strict=True)
                if new
            )
            for olds, news in zip(self.start.tolist(), self.weights().tolist(), strict=True)
        ]

    def _cut(self, leaf: Leaf) -> _Cut | None:
        """The leaf as a threshold that trains, or None if it is no order on numbers or dates."""
        if not isinstance(leaf, Compare) or leaf.op in ("==", "!="):
            return None
        domain = self._domains[leaf.column]
        position = domain.position(leaf.value)
        trains = not domain.is_coded and math.isfinite(position)
        return _Cut.of(leaf, position, domain.column) if trains else None


def _split_range(leaf: Leaf) -> Formula:
    """A range as two comparisons, so that each end trains by itself."""
    if not isinstance(leaf, Between):
        return leaf
    above = Compare(leaf.column, ">=" if leaf.low_closed else ">", leaf.low)
    return And((above, Compare(leaf.column, "<=" if leaf.high_closed else "<", leaf.high)))


def _mapped(statement: Statement, change: Callable[[Leaf], Formula]) -> Statement:
    return map_formula(statement, lambda formula: map_leaves(formula, change))


def _rounded(value: float, scale: float) -> float:
    """The value, rounded to about a thousandth of `scale`."""
    return round(value, _decimals(scale)) + 0.0


def _rounded_cut(value: float, scale: float) -> float:
    """Like `_rounded`, but off the short decimals that a column may hold, such as 4.9.

    As float32 those are slightly other numbers, so a cut on one would decide in two ways.
    """
    cut, decimals = _rounded(value, scale), _decimals(scale)
    if float(np.float32(min(abs(cut), 1e38))) == abs(cut):
        return cut
    return round(cut + math.copysign(0.5 * 10.0**-decimals, value - cut), decimals + 1)


def _decimals(scale: float) -> int:
    return 3 - math.floor(math.log10(scale * 9.99))
