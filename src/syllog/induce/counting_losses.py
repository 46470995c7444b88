"""The losses that train the counting slot, all on held-back rows or against the true clause."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from syllog.induce.counting import Counting
from syllog.induce.episodes import Episodes
from syllog.induce.losses import calibration_loss
from syllog.induce.statistics import literal_truth
from syllog.induce.tallies import passes

WEIGHTS = {
    "members": 0.3,
    "correlation": 3.0,
    "test": 2.0,
    "keep": 10.0,
    "switch": 10.0,
    "calibration": 0.3,
}
# Costs are shares of held-back rows. A literal costs what it does in a conjunction's training.
_LITERAL_COST = 0.001
# A count must win by this much, since a DNF that predicts as well is easier to read.
_COUNT_COST = 0.002
_CORRELATION_PER_LITERAL = 0.008


def counting_losses(counting: Counting, episodes: Episodes) -> dict[str, Tensor]:
    """Each loss named in `WEIGHTS`, unweighted."""
    truth = literal_truth(episodes.held_table)
    fired = counting.draft.fired(truth)
    # What covering each held-back row adds to the error.
    harm = (1 - 2 * episodes.held_clean) / truth.shape[-1]
    passed = passes((counting.counted @ truth).flatten(0, 1)).unflatten(0, (len(truth), -1))
    kept = counting.kept()
    votes = kept @ fired
    test_errors = (passed @ ((votes == 0) * harm[:, None])[..., None])[..., 0]

    best = counting.test_logits.argmax(-1)[..., None, None].expand(-1, -1, 1, truth.shape[-1])
    is_alone = votes[:, :, None] == kept[..., None] * fired[:, None]
    only_here = fired[:, None] * is_alone * (1 - passed.gather(2, best))
    lengths = _LITERAL_COST * (1 + counting.draft.conjunctions.sum(-1)) * counting.draft.in_use
    keep_costs = (only_here * harm[:, None, None]).sum(-1) + lengths[:, None]

    new = counting.holds(truth)
    saved = (lengths * (1 - kept[:, -1])).sum(-1) - _LITERAL_COST * counting.counted[:, -1].sum(-1)
    switch_cost = ((new - fired.amax(1)) * harm).sum(-1) - saved + _COUNT_COST
    given = counting.holds(literal_truth(episodes.table))
    has_count = episodes.counted.amax(-1)
    return {
        "members": (has_count * _members(counting, episodes)).mean(),
        "correlation": ((1 - has_count) * _miscorrelation(counting, truth, episodes)).mean(),
        "test": (counting.test_logits.softmax(-1) * test_errors).sum(-1).mean(),
        "keep": _decision_loss(counting.keep_logits, keep_costs).sum(-1).mean(),
        "switch": _decision_loss(counting.switch_logit, switch_cost).mean(),
        "calibration": calibration_loss(given, new, counting.pseudo_counts, episodes),
    }


def _decision_loss(logits: Tensor, costs: Tensor) -> Tensor:
    """Cross-entropy weighted by the stakes. Its best logit is positive where "yes" costs less."""
    return binary_cross_entropy_with_logits(
        logits, (costs < 0).to(logits), costs.abs(), reduction="none"
    )


def _members(counting: Counting, episodes: Episodes) -> Tensor:
    """Cross-entropy between the gates and the true clause's literals, for each episode.

    Exactly k of n literals is also exactly n - k of their negations, so either answer is right.
    """

    def against(members: Tensor) -> Tensor:
        target = members.gather(1, counting.literals.flatten(1)).view_as(counting.gate_logits)
        return binary_cross_entropy_with_logits(counting.gate_logits, target, reduction="none")

    as_drawn = against(episodes.counted).sum(-1)
    negated = against(episodes.counted.roll(episodes.table.shape[1], dims=-1)).sum(-1)
    either = torch.minimum(as_drawn, negated)
    return torch.where(episodes.exactly[:, None] > 0, either, as_drawn).mean(-1)


def _miscorrelation(counting: Counting, truth: Tensor, episodes: Episodes) -> Tensor:
    """Where there is no true clause, a short count should follow the label of held-back rows.

    The count's variance includes that of drawing its literals from the gates, which drives the
    gates to 0 or 1.
    """
    gates = counting.gate_logits.sigmoid()
    gates = torch.zeros_like(counting.counted).scatter(2, counting.literals, gates)
    centred = truth - truth.mean(-1, keepdim=True)
    label = episodes.held_clean - episodes.held_clean.mean(-1, keepdim=True)
    count = gates @ centred
    of_draws = (gates * (1 - gates)) @ centred.square().mean(-1, keepdim=True)
    variance = count.square().mean(-1) + of_draws[..., 0]
    spread = ((variance + 0.02) * (label.square().mean(-1, keepdim=True) + 0.01)).sqrt()
    correlation = (count * label[:, None]).mean(-1) / spread
    return (1 - correlation + _CORRELATION_PER_LITERAL * gates.sum(-1)).mean(-1)
