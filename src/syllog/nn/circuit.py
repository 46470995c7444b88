"""A rule set's inference, recorded once and then run as a few batched tensor operations.

The semantics stay in `syllog.rules`: they run here on wires in place of arrays, and each join that
they ask for becomes a gate. Gates of one depth, logic and size are then evaluated together.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from syllog.rules import (
    LUKASIEWICZ,
    Arithmetic,
    Bounds,
    Implication,
    Leaf,
    Predicate,
    Statement,
    Stratum,
    evaluate,
    formula_of,
    head_bounds,
    rises,
    rule_bounds,
    stratify,
)


@dataclass(frozen=True)
class Number:
    """Stands in a statement for `sign * numbers[index] + offset`, where `numbers` may train."""

    index: int
    sign: int = 1
    offset: float = 0

    def __rsub__(self, other: float) -> "Number":
        return Number(self.index, -self.sign, other - self.offset)


@dataclass(frozen=True)
class _Wire:
    """A row of the state, or one minus it."""

    row: int
    flipped: bool = False

    def __rsub__(self, one: int) -> "_Wire":
        return _Wire(self.row, not self.flipped)


@dataclass(frozen=True)
class _Join:
    """One noted operation: the row of the state that it writes, and the wires that it reads."""

    row: int
    wires: Sequence[_Wire]
    numbers: Sequence[Number | float]  # The weights, and then the bias.


_TRUE = _Wire(0)


class Circuit(nn.Module):
    """From the bounds of `inputs` to those of the statements and of the heads, sorted by name."""

    def __init__(self, statements: Sequence[Statement], inputs: Sequence[Leaf]) -> None:
        super().__init__()
        recorder = _Recorder(inputs)
        implications = [rule for rule in statements if isinstance(rule, Implication)]
        for stratum in stratify(implications):
            recorder.add(stratum)
        self.of_statements = _Reader([recorder.bounds_of(rule) for rule in statements])
        heads = sorted({rule.head for rule in implications})
        self.of_heads = _Reader([recorder.known[Predicate(head)] for head in heads])
        self.stages = nn.ModuleList([*recorder.stages, recorder.take_stage()])
        self._rows = recorder.rows

    def forward(self, bounds: Tensor, numbers: Tensor) -> Tensor:
        """The state that the two readers read, given bounds shaped (batch, inputs, 2)."""
        count = 2 * bounds.shape[1]
        state = bounds.new_empty(self._rows, len(bounds))
        state[_TRUE.row] = 1
        state[1 : 1 + count] = bounds.flatten(1).T
        for stage in self.stages:
            state = stage(state, numbers)
        return state


def clip_inward(values: Tensor, low: Tensor | float = 0, high: Tensor | float = 1) -> Tensor:
    """A clip that passes the gradient if descent leads back into the range.

    An AND of weak predicates is exactly 0, and with a plain clip it could never learn to hold.
    """
    return _InwardClip.apply(values, low, high)


class _InwardClip(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, low: Any, high: Any) -> Tensor:
        ctx.save_for_backward(values)
        ctx.range = low, high
        return values.clamp(low, high)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (values,), (low, high) = ctx.saved_tensors, ctx.range
        outward = torch.where(gradient > 0, values <= low, values >= high)
        return gradient.masked_fill(outward, 0), None, None


class _Trainable(Arithmetic):
    """The rule set's arithmetic, with a clip that lets a gradient through."""

    def clip(self, truth: Tensor) -> Tensor:
        return clip_inward(truth)


class _Recorder(Arithmetic):
    """Arithmetic on wires, which notes each operation and computes nothing."""

    def __init__(self, inputs: Sequence[Leaf]) -> None:
        self.rows = 1
        self.known = {leaf: Bounds(self._wire(), self._wire()) for leaf in inputs}
        self.stages: list[nn.Module] = []
        self._found: dict[int, Bounds] = {}
        self._depths: dict[int, int] = {}
        self._joins: dict[tuple[int, str, int], list[_Join]] = defaultdict(list)

    def join(self, truths: Sequence[Any], weights: Sequence[Any], bias: Any, logic: str) -> _Wire:
        result = self._wire()
        depth = self._depths[result.row] = 1 + max(self._depths.get(x.row, 0) for x in truths)
        self._joins[depth, logic, len(truths)].append(_Join(result.row, truths, [*weights, bias]))
        return result

    def support(self, truth: Any, confidence: Any) -> _Wire:
        return self.join([truth], [1], 2 - confidence, LUKASIEWICZ)

    def largest(self, truths: Sequence[Any]) -> _Wire:
        return truths[0] if len(truths) == 1 else self.join(truths, [1] * len(truths), 1, "goedel")

    def smallest(self, truths: Sequence[Any]) -> _Wire:
        return 1 - self.largest([1 - truth for truth in truths])

    def false(self, like: Any) -> _Wire:
        return 1 - _TRUE

    def bounds_of(self, statement: Statement) -> Bounds:
        if id(statement) not in self._found:
            if isinstance(statement, Implication):
                found = rule_bounds(statement, self.known, self)
            else:
                condition = formula_of(statement)
                found = evaluate(condition, self.known, self) if condition else Bounds(_TRUE, _TRUE)
            self._found[id(statement)] = found
        return self._found[id(statement)]

    def add(self, stratum: Stratum) -> None:
        heads = [Predicate(head) for head in stratum.rules]
        if stratum.excludes and not stratum.cyclic:
            # Each rule is read twice here, so what it gives is not kept for `bounds_of`.
            for head, rules in stratum.steps:
                each = [rule_bounds(rule, self.known, self) for rule in rules]
                self.known[head] = head_bounds(rules, each, self)
            return
        if stratum.cyclic:
            self.stages.append(self.take_stage())
            self.known |= {head: Bounds(self._wire(), self._wire()) for head in heads}
        found = [
            head_bounds(rules, [self.bounds_of(rule) for rule in rules], self)
            for rules in stratum.rules.values()
        ]
        if stratum.cyclic:
            fed_back = [self.known[head] for head in heads]
            self.stages.append(_Cycle(self.take_stage(), stratum, fed_back, found))
        else:
            self.known[heads[0]] = found[0]

    def take_stage(self) -> "_Stage":
        """The gates noted since the last stage."""
        stage = _Stage(*(_Gates(self._joins[key], key[1]) for key in sorted(self._joins)))
        self._joins.clear()
        self._depths.clear()
        return stage

    def _wire(self) -> _Wire:
        self.rows += 1
        return _Wire(self.rows - 1)


class _Wires(nn.Module):
    """Wires shaped (groups, size). Built through NumPy, so that they exist on the meta device."""

    rows: Tensor
    flipped: Tensor

    def __init__(self, groups: Sequence[Sequence[_Wire]], size: int) -> None:
        super().__init__()
        shape = len(groups), size
        self.hold("rows", np.array([[w.row for w in g] for g in groups], np.int64).reshape(shape))
        self.hold(
            "flipped", np.array([[w.flipped for w in g] for g in groups], bool).reshape(shape)
        )

    def hold(self, name: str, values: np.ndarray) -> None:
        self.register_buffer(name, torch.from_numpy(values), persistent=False)

    def sums(self, state: Tensor, weights: Tensor, offsets: Tensor | float) -> Tensor:
        """Each group's weighted sum plus its offset, in one pass over the rows that it reads."""
        constants = (weights * self.flipped).sum(1) + offsets
        factors = torch.cat([torch.where(self.flipped, -weights, weights), constants[:, None]], 1)
        rows = F.pad(self.rows, (0, 1), value=_TRUE.row)
        if not len(rows) or not state.shape[1]:  # which embedding_bag refuses
            return state[self.rows[:, 0]]
        return F.embedding_bag(rows, state, mode="sum", per_sample_weights=factors)


class _Reader(_Wires):
    """Reads some bounds out of the state."""

    def __init__(self, bounds: Sequence[Bounds]) -> None:
        super().__init__([[wire] for pair in bounds for wire in pair], 1)

    def forward(self, state: Tensor) -> Tensor:
        """The bounds, shaped (batch, count, 2)."""
        return self.read(state).T.unflatten(1, (len(self.rows) // 2, 2))

    def read(self, state: Tensor) -> Tensor:
        return self.sums(state, state.new_ones(self.rows.shape), 0)


class _Gates(_Wires):
    """Joins of one logic and size, none of which reads another."""

    results: Tensor
    indices: Tensor
    signs: Tensor
    offsets: Tensor

    def __init__(self, joins: Sequence[_Join], logic: str) -> None:
        super().__init__([join.wires for join in joins], len(joins[0].wires))
        self._logic = logic
        self.hold("results", np.array([join.row for join in joins], np.int64))
        numbers = [
            [n if isinstance(n, Number) else Number(0, 0, n) for n in j.numbers] for j in joins
        ]
        parts = np.array([[(n.index, n.sign, n.offset) for n in row] for row in numbers], np.int64)
        for name, part in zip(
            ("indices", "signs", "offsets"), np.moveaxis(parts, 2, 0), strict=True
        ):
            self.hold(name, part)

    def forward(self, state: Tensor, numbers: Tensor) -> Tensor:
        own = numbers[self.indices] * self.signs + self.offsets
        weights, bias = own[:, :-1], own[:, -1]
        if self._logic == LUKASIEWICZ:  # The fast path: this join is linear up to its clip.
            joined = clip_inward(self.sums(state, weights, 1 - bias))
        else:
            read = state[self.rows.T]
            truths = torch.where(self.flipped.T[..., None], 1 - read, read)
            joined = _Trainable(torch).join(
                truths.unbind(), weights.T[..., None].unbind(), bias[:, None], self._logic
            )
        return _write(state, self.results, joined)


class _Stage(nn.Sequential):
    """Groups of gates that run one after another."""

    def forward(self, state: Tensor, numbers: Tensor) -> Tensor:  # type: ignore[override]
        for gates in self:
            state = gates(state, numbers)
        return state


class _Cycle(nn.Module):
    """Gates that run until the heads that they read and give have stopped rising from false."""

    def __init__(
        self, gates: _Stage, stratum: Stratum, old: Sequence[Bounds], new: Sequence[Bounds]
    ) -> None:
        super().__init__()
        self.gates, self.fed_back, self.found = gates, _Reader(old), _Reader(new)
        self._stratum = stratum

    def forward(self, state: Tensor, numbers: Tensor) -> Tensor:
        state, bounds = self._rise(
            state, numbers, state.new_zeros(len(self.fed_back.rows), state.shape[1])
        )
        if self._stratum.excludes:  # The upper bounds start again, under the final lower bounds.
            is_upper = torch.arange(len(bounds), device=bounds.device) % 2 == 1
            state, _ = self._rise(state, numbers, bounds.masked_fill(is_upper[:, None], 0))
        return state

    def _rise(self, state: Tensor, numbers: Tensor, old: Tensor) -> tuple[Tensor, Tensor]:
        rows = self.fed_back.rows[:, 0]
        for _ in self._stratum.turns():
            state = self.gates(_write(state, rows, old), numbers)
            new = self.found.read(state)
            if not (rose := rises(old, new, torch)).any():
                break
            old = torch.where(rose, new, old)
        return state, old


def _write(state: Tensor, rows: Tensor, values: Tensor) -> Tensor:
    """In place, unless a gradient will need the state as it was."""
    write = state.index_copy if torch.is_grad_enabled() else state.index_copy_
    return write(0, rows, values)
