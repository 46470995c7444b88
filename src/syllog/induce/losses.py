"""The losses that train the conjunctions' slots, all on held-back rows or against the true rule."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from syllog.induce.episodes import Episodes
from syllog.induce.evidence import clause_truth
from syllog.induce.network import Induction
from syllog.induce.statistics import literal_truth

WEIGHTS = {
    "coverage": 1.0,
    "error": 4.0,
    "margin": 0.2,
    "balance": 0.005,
    "necessity": 0.05,
    "length": 0.002,
    "matching": 0.06,
    "relevance": 0.04,
    "calibration": 0.3,
}
# The last rounds commit to one rule; the earlier ones may hedge between several.
_CLOSING_ROUNDS = 3
_UNSEEN_LITERAL_COST = 4.0


def episode_losses(induction: Induction, episodes: Episodes) -> dict[str, Tensor]:
    """Each loss named in `WEIGHTS`, unweighted."""
    gates = induction.gate_logits.sigmoid()
    switches = induction.switch_logits.sigmoid()
    falsity = 1 - literal_truth(episodes.held_table)
    truth = clause_truth(induction.spread(gates).flatten(1, 2), falsity)
    clauses = switches[..., None] * truth.unflatten(1, switches.shape[1:])
    log_negative = (1 - (1 - 1e-4) * clauses).log().sum(2)
    positive = 1 - log_negative.exp()
    target = episodes.held_clean[:, None]

    n_open = max(1, positive.shape[1] - _CLOSING_ROUNDS + 1)
    hedged = positive[:, :n_open]
    likelihood = target * (hedged + 0.01).log() + (1 - target) * (1.01 - hedged).log()
    # The prediction is the chance that a rule drawn from the gates fires, so this is that rule's
    # expected error. It is linear in each gate, and so lowest where every gate is 0 or 1.
    error = (target + (1 - 2 * target) * positive[:, -_CLOSING_ROUNDS:]).mean()
    closing = (switches * (1 + gates.sum(-1)))[:, -_CLOSING_ROUNDS:]
    return {
        "coverage": -likelihood.mean(),
        "error": error,
        "margin": _margin(clauses[:, -1], episodes.held_clean),
        "balance": _balance(switches[:, -1]),
        "necessity": _necessity(gates[:, -1], clauses[:, -1], episodes.held_clean),
        "length": closing.sum(-1).mean(),
        "matching": _matching(induction, episodes.clauses, n_open),
        "relevance": _relevance(induction, episodes.clauses),
        "calibration": _calibration(induction, episodes),
    }


def crisp_prediction(induction: Induction, table: Tensor) -> Tensor:
    """Whether the discretised rule holds in each row of `table`: (batch, rows) of 0 and 1."""
    literals, in_use = induction.clauses()
    truth = literal_truth(table)
    fired = ((literals.float() @ (1 - truth) == 0) & in_use[..., None]).any(1).float()
    if (counting := induction.counting) is None:
        return fired
    return torch.where(counting.switch_logit[:, None] > 0, counting.holds(truth), fired)


def _margin(clauses: Tensor, target: Tensor) -> Tensor:
    """The best clause should be above 0.7 in a positive row and below 0.3 in a negative one."""
    best = clauses.amax(1)
    return (target * (0.7 - best).relu() + (1 - target) * (best - 0.3).relu()).mean()


def _balance(switches: Tensor) -> Tensor:
    """The squared coefficient of variation of the slots' use over the batch."""
    use = switches.mean(0)
    return use.var(correction=0) / (use.mean().square() + 1e-3)


def _necessity(gates: Tensor, clauses: Tensor, target: Tensor) -> Tensor:
    """Flipping a selected literal must switch its clause off, and flipping another must not.

    Under the product t-norm, making a true literal false multiplies its clause by `1 - z`. Each
    clause answers for the positive rows in proportion to its share of them.
    """
    share = clauses / (clauses.sum(1, keepdim=True) + 1e-3)
    held = (share * clauses * target[:, None]).sum(-1) / (target.sum(-1, keepdim=True) + 1)
    left_on_or_lost = torch.where(gates > 0.5, 1 - gates, gates).sum(-1)
    return (held.detach() * left_on_or_lost).sum(-1).mean()


def _matching(induction: Induction, clauses: Tensor, n_rounds: int) -> Tensor:
    """Cross-entropy between each true clause and the slot that an optimal assignment gives it.

    A slot that is switched off gets no gradient from the prediction; this one teaches it to search.
    """
    logits = induction.gate_logits[:, :n_rounds]
    dense = logits.new_zeros(*logits.shape[:-1], clauses.shape[-1])
    dense = dense.scatter(-1, induction.literals[:, :n_rounds], logits + _UNSEEN_LITERAL_COST)
    lengths = clauses.sum(-1)
    hits = (dense.flatten(1, 2) @ clauses.mT).unflatten(1, logits.shape[1:3])
    cost = _UNSEEN_LITERAL_COST * lengths[:, None, None] - hits
    cost = cost - logsigmoid(-logits).sum(-1, keepdim=True)

    preference = cost - induction.switch_logits[:, :n_rounds, :, None].sigmoid()
    costs = preference.detach().cpu().numpy()
    chosen = np.zeros_like(costs)
    for episode, count in enumerate((lengths > 0).sum(-1).tolist()):
        for number in range(n_rounds if count else 0):
            pairs = linear_sum_assignment(costs[episode, number, :, :count])
            chosen[episode, number][pairs] = count**-0.5
    return (torch.from_numpy(chosen).to(cost.device) * cost).sum((2, 3)).mean()


def _relevance(induction: Induction, clauses: Tensor) -> Tensor:
    """Relevant literals are those of the true DNF or, failing one, those of the induced rule."""
    literals, in_use = induction.clauses()
    induced = (literals & in_use[..., None]).any(1).float()
    true = clauses.amax(1)
    target = torch.where(true.any(-1, keepdim=True), true, induced)
    loss = binary_cross_entropy_with_logits(induction.relevance, target, reduction="sum")
    return loss / len(target)


def _calibration(induction: Induction, episodes: Episodes) -> Tensor:
    fired = crisp_prediction(induction, episodes.table)
    held_fired = crisp_prediction(induction, episodes.held_table)
    return calibration_loss(fired, held_fired, induction.pseudo_counts, episodes)


def calibration_loss(
    fired: Tensor, held_fired: Tensor, pseudo_counts: Tensor, episodes: Episodes
) -> Tensor:
    """Cross-entropy, on new noisy labels, of the smoothed class shares on each side of the rule."""
    counts = _both(fired) @ _both(episodes.labels).mT + pseudo_counts
    held_counts = _both(held_fired) @ _both(episodes.held_chance).mT
    log_shares = (counts / counts.sum(-1, keepdim=True)).log()
    return -(held_counts * log_shares).sum() / held_fired.numel()


def _both(chance: Tensor) -> Tensor:
    return torch.stack([chance, 1 - chance], dim=1)
