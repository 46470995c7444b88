"""Each part of a network as source text: its function in `numpy_parts`, with its numbers bound."""

import base64
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn import Module

from syllog import nn
from syllog.errors import SyllogError
from syllog.export import numpy_parts as parts
from syllog.nn import COUNT_SLOPE, FAR, FLOOR, MAX_LOGIT, TINY, hard_concrete

# For each kind of part: its NumPy function, and that function's arguments after the input.
_STEPS: dict[type, tuple[Callable[..., Any], Callable[[Any], tuple[Any, ...]]]] = {
    nn.Calibrators: (parts.calibrators, lambda p: (p.knots[:-1], p.widths(), p.log_rises.exp())),
    nn.ThresholdFacts: (
        parts.threshold_facts,
        lambda p: (p.thresholds, p.slopes(), p.if_missing, MAX_LOGIT, bool(p.as_logits)),
    ),
    nn.InteractionFacts: (
        parts.interaction_facts,
        lambda p: (p.mix.weight.T, p.mix.bias, MAX_LOGIT),
    ),
    nn.BetaFacts: (
        parts.beta_facts,
        lambda p: (
            *(p.plane.weight.T, p.plane.bias, p.if_missing.T),
            *(p.log_slopes.exp(), p.log_powers.exp(), FAR),
        ),
    ),
    nn.LogitAndRules: (parts.logit_and_rules, lambda p: (p.weights().T, p.bias())),
    nn.PairRules: (parts.pair_rules, lambda p: (p.pairs, p.strength_logits.sigmoid())),
    nn.SoftRules: (
        parts.soft_rules,
        lambda p: (p.shares().T, p.k, p.blend(), FLOOR, COUNT_SLOPE),
    ),
    nn.TopKGate: (parts.top_k_gate, lambda p: (int(p.k),)),
    nn.SoftTopKGate: (parts.soft_top_k_gate, lambda p: (int(p.k), float(p.tau))),
    nn.SparsemaxGate: (parts.sparsemax_gate, lambda p: (int(p.k), float(p.tau))),
    nn.HardConcreteGate: (parts.constant_gate, lambda p: (hard_concrete(p.logits, noisy=False),)),
    nn.ShareGate: (parts.share_gate, lambda p: (p.prior_logits.softmax(dim=0), TINY)),
    nn.LinearHead: (parts.linear_head, lambda p: (p.weight, p.bias)),
    nn.FamilyHead: (parts.linear_head, lambda p: (p.weight, p.bias)),
    nn.PrototypeHead: (
        parts.prototype_head,
        lambda p: (p.prototypes, p.log_tau.exp(), p.weight, p.bias),
    ),
    nn.MixtureHead: (parts.mixture_head, lambda p: (p.bias,)),
    nn.LinearExperts: (parts.linear_experts, lambda p: (p.weight, p.bias)),
    nn.RuleExperts: (parts.rule_experts, lambda p: (p.rules, p.weight, p.bias)),
}


def network_source(network: nn.RuleNetwork) -> str:
    """An expression that builds this network as a `numpy_parts.Network`."""
    layers: list[Any] = list(network.layers)
    lines = [
        f"columns={network.feature_names!a},",
        f"classifies={network.task_type == 'classification'},",
        "facts=[",
        *(f"    {_source(part)}," for part in network.facts),
        "],",
        "layers=[",
        *(f"    ({_source(layer.rules)}, {_source(layer.gate)})," for layer in layers),
        "],",
        f"head={_source(network.head)},",
        f"experts={_source(getattr(network.head, 'experts', None))},",
    ]
    return "Network(\n" + "".join(f"    {line}\n" for line in lines) + ")"


def _source(value: Any) -> str:
    if isinstance(value, Tensor):
        numbers = value.detach().cpu().numpy()
        data = base64.b64encode(numbers.tobytes()).decode()
        return f"array({numbers.dtype.str!r}, {numbers.shape}, '{data}')"
    if not isinstance(value, Module):
        return repr(value)
    if type(value) not in _STEPS:
        raise SyllogError(
            f"a {type(value).__name__} has no NumPy form: build the network from syllog.nn's parts"
        )
    function, arguments = _STEPS[type(value)]
    return f"step({function.__name__}, {', '.join(map(_source, arguments(value)))})"
