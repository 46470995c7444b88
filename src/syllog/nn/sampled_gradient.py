"""A cheaper estimate of the gradient of the facts under a large layer of logit-AND rules.

Such a layer costs three equal matrix products in each step: the votes, the gradient of its weights,
and the gradient of its facts. The third serves only the thresholds and slopes. Many rules of a
large layer learn nearly the same thing, so it is taken through a random sample of the rules and
scaled up. That leaves its mean unchanged, and all other gradients stay exact.

A sample of the rows would be as quick, but it adds the noise of the labels, and costs accuracy.
"""

from typing import Any

import torch
from torch import Tensor

FEWEST_RULES = 32  # In a smaller sample, a fact would often have no rule that reads it.
WIDEST_STRIDE = 8  # By then the third product costs so little that a smaller sample gains nothing.
LARGE_PRODUCT = 2**25  # With fewer multiplications, the product is a small part of a step.


def is_worth_sampling(logits: Tensor, weights: Tensor) -> bool:
    is_large = len(weights) >= 2 * FEWEST_RULES and len(logits) * weights.numel() >= LARGE_PRODUCT
    return is_large and logits.requires_grad


def with_sampled_gradient(votes: Tensor, logits: Tensor, weights: Tensor) -> Tensor:
    """The same votes, made from detached `logits`, with an estimate of the gradient of those."""
    stride = min(len(weights) // FEWEST_RULES, WIDEST_STRIDE)
    rules = slice(int(torch.randint(stride, ())), None, stride)
    return _ThroughSample.apply(votes, logits, stride * weights.detach()[rules], rules)


class _ThroughSample(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, votes: Tensor, logits: Tensor, weights: Tensor, rules: slice) -> Tensor:
        ctx.save_for_backward(weights)
        ctx.rules = rules
        return votes.view_as(votes)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,), (weights,) = gradients, ctx.saved_tensors
        return gradient, gradient[:, ctx.rules] @ weights, None, None
