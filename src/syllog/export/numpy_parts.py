"""A rule network that needs only NumPy: call `scores`, `predict_proba` or `predict`.

Inputs are (rows, columns) numbers, scaled as in training, with NaN for missing.
"""

import base64
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]
Step = Callable[..., Array]

CHUNK_ROWS = 1024


class Network(NamedTuple):
    """Facts, layers of (rules, gate) and a head. A head with experts also gets their scores."""

    columns: list[str]
    classifies: bool
    facts: list[Step]
    layers: list[tuple[Step, Step | None]]
    head: Step
    experts: Step | None

    def scores(self, X: Any) -> Array:
        """What the torch module gives: (rows, outputs), or (rows,) for one output."""
        if set(getattr(X, "columns", ())) >= set(self.columns):
            X = X[self.columns]
        rows = np.atleast_2d(np.asarray(X, dtype=np.float64))
        if rows.ndim != 2 or rows.shape[1] != len(self.columns):
            raise ValueError(f"expected (rows, {len(self.columns)}) numbers, got {rows.shape}")
        starts = range(0, max(len(rows), 1), CHUNK_ROWS)
        found = np.concatenate([self._forward(rows[at : at + CHUNK_ROWS]) for at in starts])
        return found[:, 0] if found.shape[1] == 1 else found

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, shaped (rows, classes)."""
        if not self.classifies:
            raise ValueError("this network predicts a number and has no classes; use predict")
        found = self.scores(X)
        if found.ndim == 1:
            found = np.stack([np.zeros_like(found), found], axis=1)
        odds = np.exp(found - found.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Array:
        """Each row's class number, or its predicted value."""
        return self.predict_proba(X).argmax(axis=1) if self.classifies else self.scores(X)

    def _forward(self, facts: Array) -> Array:
        for step in self.facts:
            facts = step(facts)
        truth, outputs = facts, []
        for rules, gate in self.layers:
            truth = rules(truth)
            truth = truth if gate is None else truth * gate(truth)
            outputs.append(truth)
        context = () if self.experts is None else (self.experts(facts),)
        return self.head(np.hstack(outputs), *context)


def step(function: Step, *constants: Any) -> Step:
    return lambda *inputs: function(*inputs, *constants)


def array(dtype: str, shape: tuple[int, ...], data: str) -> Array:
    return np.frombuffer(base64.b64decode(data), dtype).reshape(shape).astype(np.float64)


def sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(x / 2)


def unit(x: Array) -> Array:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)


def kth(z: Array, k: int) -> Array:
    return np.sort(z, axis=1)[:, [-min(k, z.shape[1])]]


def calibrators(x: Array, starts: Array, widths: Array, rises: Array) -> Array:
    return ((((x[:, None] - starts) / widths).clip(0, 1) - 0.5) * rises).sum(axis=1)


def threshold_facts(
    x: Array, thresholds: Array, slopes: Array, if_missing: Array, limit: float, as_logits: bool
) -> Array:
    logits = np.where(np.isnan(x)[:, None], if_missing, (x[:, None] - thresholds) * slopes)
    logits = logits.reshape(len(x), thresholds.size).clip(-limit, limit)
    return logits if as_logits else sigmoid(logits)


def interaction_facts(logits: Array, weight: Array, bias: Array, limit: float) -> Array:
    return np.hstack([logits, (logits @ weight + bias).clip(-limit, limit)])


def beta_facts(
    x: Array,
    weight: Array,
    bias: Array,
    if_missing: Array,
    slopes: Array,
    powers: Array,
    far: float,
) -> Array:
    finite = np.nan_to_num(x, posinf=far, neginf=-far)
    distance = finite @ weight + bias + np.isnan(x) @ if_missing
    return np.exp(-powers * np.logaddexp(0, -slopes * distance))


def logit_and_rules(logits: Array, weight: Array, bias: Array) -> Array:
    return sigmoid(logits @ weight - bias)


def pair_rules(facts: Array, pairs: Array, strengths: Array) -> Array:
    return facts[:, pairs.astype(int)].prod(axis=1) * strengths


def soft_rules(
    facts: Array, shares: Array, k: Array, blend: Array, floor: float, slope: float
) -> Array:
    every, none = (np.exp(np.log(f * (1 - floor) + floor) @ shares) for f in (facts, 1 - facts))
    enough = sigmoid(slope * (facts @ shares - k + 0.5))
    return (np.stack([every, 1 - none, enough, none], axis=1) * blend).sum(axis=1)


def top_k_gate(z: Array, k: int) -> Array:
    return z >= kth(z, k)


def soft_top_k_gate(z: Array, k: int, tau: float) -> Array:
    return sigmoid((z - kth(z, k)) / tau)


def sparsemax_gate(z: Array, k: int, tau: float) -> Array:
    totals = np.sort(z / tau, axis=1)[:, ::-1].cumsum(axis=1)
    level = ((totals - 1) / np.arange(1, z.shape[1] + 1)).max(axis=1, keepdims=True)
    return (k * (z / tau - level)).clip(0, 1)


def constant_gate(z: Array, values: Array) -> Array:
    return values


def share_gate(z: Array, prior: Array, tiny: float) -> Array:
    return prior / np.maximum(z @ prior, tiny)[:, None]


def linear_head(z: Array, weight: Array, bias: Array) -> Array:
    return z @ weight + bias


def prototype_head(z: Array, prototypes: Array, tau: Array, weight: Array, bias: Array) -> Array:
    distances = np.linalg.norm(unit(z)[:, None] - unit(prototypes), axis=2)
    return np.exp(-tau * distances) @ weight + bias


def mixture_head(z: Array, experts: Array, bias: Array) -> Array:
    return (z[:, :, None] * experts).sum(axis=1) + bias


def linear_experts(logits: Array, weight: Array, bias: Array) -> Array:
    return ((sigmoid(logits) - 0.5) @ weight).reshape(len(logits), *bias.shape) + bias


def rule_experts(logits: Array, rules: Step, weight: Array, bias: Array) -> Array:
    z = rules(logits).reshape(len(logits), *weight.shape[:2])
    return np.einsum("nre,reo->neo", z, weight) + bias
