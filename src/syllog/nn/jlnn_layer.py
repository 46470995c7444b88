"""Written rules as a torch layer whose weights train and come back as text."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from syllog.errors import SyllogError
from syllog.nn.circuit import Circuit, Number, clip_inward
from syllog.nn.part import Part, require_trainable
from syllog.rules import (
    MAX_OPERAND_WEIGHT,
    And,
    Evaluator,
    Formula,
    Implication,
    RuleSet,
    ScoreRule,
    Statement,
    Weighted,
    find_domains,
    format_leaf_name,
    format_rule,
    formula_of,
    inputs_of,
    map_chains,
    map_formula,
    round_weight,
    split_ramp,
)
from syllog.tables import as_table


class JLNNLayer(Part):
    """Written rules as a layer, which infers truth bounds for a batch and whose weights train.

    Operand weights, biases, confidences and score weights all train. Each is held to its range when
    it is used, so they stay valid under any optimiser. A ramp is one of the inputs, and its ends
    stay as they are: `RuleSet.to_torch` trains those.

    Parameters
    ----------
    rules
        A rule set, its text, or a list of its lines.

    Attributes
    ----------
    inputs
        The names of the input predicates and conditions, in the order that it reads them.
    rule_texts
        The rules as they were given, in the order of the audit.
    heads
        The names of the heads, in the order that `infer` gives them.

    Examples
    --------
    >>> layer = JLNNLayer("cough & fever -> flu")
    >>> layer.inputs, layer.heads
    (('cough', 'fever'), ('flu',))
    >>> audit, heads = layer.infer(torch.tensor([[1.0, 0.75]]))
    >>> heads[0, 0, 0].item()  # The lower bound of flu.
    0.75
    """

    _places: Tensor
    _ceilings: Tensor

    def __init__(self, rules: RuleSet | str | list[str]) -> None:
        super().__init__()
        if not isinstance(rules, RuleSet):
            rules = RuleSet.parse(rules if isinstance(rules, str) else "\n".join(rules))
        require_trainable(rules)
        rules = rules.in_log_odds()
        self._rules = rules
        self._statements: list[Statement] = [*rules.score_rules, *rules.implications]
        self._leaves = inputs_of(self._statements)
        self.inputs = tuple(map(format_leaf_name, self._leaves))
        self.rule_texts = tuple(format_rule(rule, rules.header) for rule in self._statements)
        self.heads = tuple(sorted({rule.head for rule in rules.implications}))

        found = [(0.0, 0.0)]  # Never empty, so that a circuit can always index it.

        def note(value: float, ceiling: float) -> Number:
            found.append((value, ceiling))
            return Number(len(found) - 1)

        self._circuit = Circuit([_map_numbers(s, note) for s in self._statements], self._leaves)
        values, ceilings = np.array(found, np.float32).T.copy()
        self.numbers = nn.Parameter(torch.tensor(values))
        self.register_buffer("_ceilings", torch.from_numpy(ceilings), persistent=False)

        weights, places = _score_weights(rules)
        self.score_weights = nn.Parameter(torch.tensor(weights, dtype=torch.float32))
        self.register_buffer("_places", torch.from_numpy(places), persistent=False)

    def forward(self, truths: Tensor) -> Tensor:
        """The audit: the bounds of each score rule and then of each implication.

        Parameters
        ----------
        truths
            Bounds shaped (batch, inputs, 2), or exact truth values shaped (batch, inputs), in the
            order of `inputs`.

        Returns
        -------
        Tensor
            Shaped (batch, rules, 2). An implication's bounds are its support and the most that its
            body can be.
        """
        return self._circuit.of_statements(self._run(truths))

    def infer(self, truths: Tensor) -> tuple[Tensor, Tensor]:
        """The audit, and the bounds of `heads`, which are shaped (batch, heads, 2).

        Parameters
        ----------
        truths
            Bounds shaped (batch, inputs, 2), or exact truth values shaped (batch, inputs), in the
            order of `inputs`.
        """
        state = self._run(truths)
        return self._circuit.of_statements(state), self._circuit.of_heads(state)

    def logits(self, audit: Tensor) -> Tensor:
        """The base plus each score rule's weights times its lower bound, shaped (batch, outputs).

        Parameters
        ----------
        audit
            What calling the layer gave.
        """
        weights = self.weights()
        return weights[0] + audit[:, : len(weights) - 1, 0] @ weights[1:]

    def weights(self) -> Tensor:
        """The score weights, shaped (1 + score rules, outputs), with the base first.

        A rule's weight stays 0 for an output that it did not name.
        """
        if self._rules.header is None:
            raise SyllogError('there is no score rule; add one such as `+1 to "yes" if ...`')
        shape = 1 + len(self._rules.score_rules), len(self._rules.header.outputs)
        return self.score_weights.new_zeros(shape).index_put((*self._places,), self.score_weights)

    def encode(self, X: Any) -> Tensor:
        """The bounds of `inputs` in the rows of a table, shaped (rows, inputs, 2).

        Parameters
        ----------
        X
            A table with the columns and predicates that the rules read.
        """
        plan = Evaluator(self._leaves, (), find_domains(self._statements, self._rules.header))
        return torch.from_numpy(plan.bounds(as_table(X))).permute(1, 2, 0).to(self.numbers)

    def to_rules(self) -> RuleSet:
        """The rules with the present weights. Those that moved are rounded for reading."""
        values = iter(self._valid_numbers().tolist()[1:])
        statements = [
            _map_numbers(s, lambda old, _: _short(next(values), old)) for s in self._statements
        ]
        if header := self._rules.header:
            base = self._rules.base or ScoreRule(())
            scoring = [base, *statements[: len(self._rules.score_rules)]]
            pairs: list[list[Any]] = [[] for _ in scoring]
            olds, places = _score_weights(self._rules)
            for (row, at), new, old in zip(
                places.T, self.score_weights.tolist(), olds, strict=True
            ):
                if new or row:
                    pairs[row].append((header.outputs[at], _short(new, float(old))))
            statements[: len(scoring) - 1] = [
                ScoreRule(tuple(own), formula_of(rule), comments=rule.comments)
                for rule, own in zip(scoring, pairs, strict=True)
                if own
            ]
        return self._rules.with_statements(statements)

    def _try_out(self) -> Tensor:
        audit = self(torch.zeros(1, len(self.inputs)))
        return self.logits(audit) if self._rules.header else audit

    def _run(self, truths: Tensor) -> Tensor:
        bounds = truths[..., None].expand(-1, -1, 2) if truths.ndim == 2 else truths
        if bounds.shape[1:] != (len(self.inputs), 2):
            raise SyllogError(
                f"expected truths shaped (batch, {len(self.inputs)}), or with a last size 2 for "
                f"bounds, not {tuple(truths.shape)}; `inputs` lists what they stand for"
            )
        return self._circuit(bounds.to(self.numbers.dtype), self._valid_numbers())

    def _valid_numbers(self) -> Tensor:
        return clip_inward(self.numbers, torch.zeros_like(self._ceilings), self._ceilings)


def contradiction_loss(bounds: Tensor) -> Tensor:
    """A penalty on lower bounds that exceed their upper bounds, to add to the training loss.

    It is the batch's mean of each row's sum of `max(0, lower - upper)`.

    Parameters
    ----------
    bounds
        Lower and upper bounds, shaped (batch, count, 2).

    Examples
    --------
    >>> contradiction_loss(torch.tensor([[[0.75, 0.5], [0.0, 1.0]]]))
    tensor(0.2500)
    """
    return (bounds[..., 0] - bounds[..., 1]).relu().sum(1).mean()


def _map_numbers(statement: Statement, change: Callable[[float, float], Any]) -> Statement:
    """The statement with each operand weight, bias and confidence as `change(it, its ceiling)`."""

    def changed(chain: Weighted) -> Weighted:
        *weights, bias = (change(n, MAX_OPERAND_WEIGHT) for n in (*chain.weights, chain.bias))
        return replace(chain, weights=tuple(weights), bias=bias)

    def weighted(formula: Formula) -> Formula:
        # A score rule's ramp scales its whole weight, so the & before its segment has no numbers.
        ramp, rest = split_ramp(formula) if isinstance(statement, ScoreRule) else (None, formula)
        if rest is None:
            return formula
        return And((ramp, map_chains(rest, changed))) if ramp else map_chains(rest, changed)

    statement = map_formula(statement, weighted)
    if isinstance(statement, Implication) and not statement.only_opens:
        return replace(statement, confidence=change(statement.confidence, 1))
    return statement


def _score_weights(rules: RuleSet) -> tuple[np.ndarray, np.ndarray]:
    """The base's weight for every output and the others that are written, and where each is."""
    if rules.header is None:
        return np.empty(0), np.empty((2, 0), np.int64)
    marks = [ScoreRule(tuple((output, 1) for output, _ in r.weights)) for r in rules.score_rules]
    written = rules.header.weight_matrix([None, *marks])
    written[0] = 1
    weights = rules.weights
    return weights[written == 1], np.array(written.nonzero(), np.int64)


def _short(new: float, old: float) -> float:
    """A weight as it was written if training did not move it, and else rounded for reading."""
    return old if np.float32(new) == np.float32(old) else round_weight(new)
