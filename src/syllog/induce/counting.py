"""The counting slot, which writes a clause such as "at least 3 of these 7 literals".

It works after the slots that write conjunctions. It chooses literals to count, a test of their
count, and the conjunctions that are still needed beside it. Last, it decides whether that rule is
better than the conjunctions alone.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from syllog.induce.evidence import redundancy
from syllog.induce.statistics import N_STATISTICS, LabelledTables, squash
from syllog.induce.tallies import (
    MAX_COUNTED,
    N_CANDIDATE_FEATURES,
    N_TALLY_FEATURES,
    N_TEST_FEATURES,
    Tally,
    passes,
)

_CANDIDATES = 24
_OFF_LOGIT = -6.0
_N_CONJUNCTION_FEATURES = 14
_N_VERDICT_FEATURES = 17


@dataclass(frozen=True)
class Draft:
    """What the rest of the network hands to the counting slot.

    Attributes:
        statistics: (batch, literals, N_STATISTICS).
        correlation: (batch, variables, variables).
        relevance: (batch, literals), logits.
        conjunctions: (batch, slots, literals) of 0 and 1.
        in_use: (batch, slots) of 0 and 1.
        state: (batch, slot width), the mean of the other slots' states.
    """

    statistics: Tensor
    correlation: Tensor
    relevance: Tensor
    conjunctions: Tensor
    in_use: Tensor
    state: Tensor

    def fired(self, truth: Tensor) -> Tensor:
        """Where each conjunction in use holds, given the literals' truth: (batch, slots, rows)."""
        return (self.conjunctions @ (1 - truth) == 0) * self.in_use[..., None]


@dataclass(frozen=True)
class Counting:
    """The counting clause after each round, and the slot's verdict.

    Attributes:
        draft: What the slot started from.
        literals: (batch, rounds, candidates), the literals that it considered.
        gate_logits: Their gates, shaped alike.
        counted: (batch, rounds, literals) of 0 and 1, the literals that it counted.
        test_logits: (batch, rounds, tests), in the order of `tallies.passes`.
        keep_logits: (batch, rounds, slots), whether each conjunction stays beside the count.
        switch_logit: (batch,), whether the last round's rule replaces the draft.
        pseudo_counts: (batch, 2, 2), as in `Induction`, for that rule.
    """

    draft: Draft
    literals: Tensor
    gate_logits: Tensor
    counted: Tensor
    test_logits: Tensor
    keep_logits: Tensor
    switch_logit: Tensor
    pseudo_counts: Tensor

    def kept(self) -> Tensor:
        """The conjunctions that stay after each round: (batch, rounds, slots) of 0 and 1."""
        return (self.keep_logits > 0) * self.draft.in_use[:, None]

    def holds(self, truth: Tensor) -> Tensor:
        """Where the last count passes its test or a kept conjunction holds: (batch, rows)."""
        counts = (self.counted[:, -1:] @ truth)[:, 0]
        covered = (self.kept()[:, -1:] @ self.draft.fired(truth))[:, 0]
        return (_passed(counts, self.test_logits[:, -1]) + covered).clamp(max=1)


def _mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


class CountingSlot(nn.Module):
    """Writes one counting clause, and revises it over several rounds."""

    def __init__(self, width: int, slot_width: int) -> None:
        super().__init__()
        self.start = nn.Linear(slot_width, slot_width)
        self.literal = _mlp(N_STATISTICS + 2, width, width)
        self.first = nn.Linear(N_CANDIDATE_FEATURES + 6, width)
        self.second = nn.Linear(width, width)
        self.update = _mlp(slot_width + 2 * width + N_TALLY_FEATURES + 1, slot_width, slot_width)
        self.norm = nn.LayerNorm(slot_width)
        self.film = nn.Linear(slot_width, 2 * width)
        self.third = nn.Linear(width, width)
        self.gate = nn.Linear(width, 1)
        self.brief = nn.Linear(slot_width, 8)
        self.test = _mlp(N_TEST_FEATURES + 9, 24, 1)
        self.keep = _mlp(_N_CONJUNCTION_FEATURES + N_TALLY_FEATURES + 8, width, 1)
        self.verdict = nn.Sequential(
            _mlp(2 * slot_width + _N_VERDICT_FEATURES, slot_width, slot_width),
            nn.ReLU(),
            nn.Linear(slot_width, 5),
        )

    def forward(self, examples: LabelledTables, draft: Draft, rounds: int) -> Counting:
        fired = draft.fired(examples.truth)
        uses = (draft.in_use[:, None] @ draft.conjunctions).mT
        known = torch.cat([draft.statistics, draft.relevance[..., None] / 4, uses.log1p()], -1)
        slot = self.start(draft.state)
        logits = torch.full_like(draft.relevance, _OFF_LOGIT)
        counted, kept = torch.zeros_like(logits), torch.zeros_like(draft.in_use)
        tally = Tally(examples, counted, torch.zeros_like(fired[:, 0]))

        history = []
        for number in range(rounds):
            literals, features = _shortlist(tally, draft, logits)
            given = known.gather(1, literals[..., None].expand(-1, -1, known.shape[-1]))
            hidden = self.second((self.first(features) + self.literal(given)).relu()).relu()
            gate_logits, slot = self._gates(hidden, literals, tally, slot, rounds - number)
            logits = torch.full_like(logits, _OFF_LOGIT).scatter(1, literals, gate_logits.detach())
            counted = _chosen(literals, logits)

            tally = Tally(examples, counted, (kept[..., None] * fired).amax(1))
            brief = self.brief(slot)
            excess, features = tally.tests()
            features = _beside(torch.cat([features, squash(excess)[..., None]], -1), brief)
            test_logits = self.test(features)[..., 0] - 2 * squash(excess) - 1e4 * (excess > 1e5)
            passed = _passed(tally.counts, test_logits)

            features = _conjunction_features(examples, draft, fired, passed, kept)
            keep_logits = 2 * self.keep(_beside(features, tally.features(), brief))[..., 0]
            kept = (keep_logits > 0) * draft.in_use
            history.append((literals, gate_logits, counted, test_logits, keep_logits))

        features = _verdict_features(examples, draft, fired, passed, kept, counted)
        verdict = self.verdict(torch.cat([slot, draft.state, features], dim=-1))
        literals, gate_logits, counted, test_logits, keep_logits = (
            torch.stack(part, dim=1) for part in zip(*history, strict=True)
        )
        switch, pseudo_counts = 2 * verdict[:, 0], verdict[:, 1:].clamp(-4, 6).exp().view(-1, 2, 2)
        return Counting(
            draft, literals, gate_logits, counted, test_logits, keep_logits, switch, pseudo_counts
        )

    def _gates(
        self, hidden: Tensor, literals: Tensor, tally: Tally, slot: Tensor, rounds_left: int
    ) -> tuple[Tensor, Tensor]:
        """Update the slot from its candidates, and set their gates under FiLM from the slot."""
        in_use = tally.counted.gather(1, literals)[..., None]
        used = (hidden * in_use).sum(1) / (in_use.sum(1) + 1)
        unused = (hidden * (1 - in_use)).amax(1)
        clock = torch.full_like(slot[:, :1], 3 * 0.6**rounds_left)
        inputs = torch.cat([slot, used, unused, tally.features(), clock], dim=-1)
        slot = self.norm(slot + self.update(inputs))
        scale, shift = self.film(slot)[:, None].chunk(2, dim=-1)
        hidden = torch.addcmul(shift, self.third(hidden), 1 + scale).relu()
        return 2 * self.gate(hidden)[..., 0] - 1, slot


def _beside(features: Tensor, *shared: Tensor) -> Tensor:
    """`features` (batch, items, n), with the `shared` ones (batch, m) appended to every item."""
    repeated = (part[:, None].expand(-1, features.shape[1], -1) for part in shared)
    return torch.cat([features, *repeated], dim=-1)


def _passed(counts: Tensor, test_logits: Tensor) -> Tensor:
    """Whether `counts` (batch, rows) pass the test with the highest logit."""
    return passes(counts)[torch.arange(len(counts)), test_logits.argmax(-1)]


def _negations(values: Tensor) -> Tensor:
    """For each literal, the value (batch, literals) of its negation."""
    return values.roll(values.shape[-1] // 2, dims=-1)


def _shortlist(tally: Tally, draft: Draft, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The literals in use and the most promising others, best first, with their features."""
    promise = tally.promise()
    rank = squash(promise.amax(1)) + logits.sigmoid() + 16 * tally.counted
    literals = rank.topk(min(_CANDIDATES, rank.shape[-1])).indices
    state = torch.stack([2 * tally.counted, 2 * _negations(tally.counted), logits.clamp(-6, 6) / 4])
    in_use = tally.counted.gather(1, literals)
    parts = [
        tally.candidate_features(literals, promise),
        state.gather(2, literals.expand(3, -1, -1)).permute(1, 2, 0),
        redundancy(draft.correlation, literals[:, None], in_use[:, None])[:, 0].mT,
    ]
    return literals, torch.cat(parts, dim=-1)


def _chosen(literals: Tensor, logits: Tensor) -> Tensor:
    """The literals to count, as 0 and 1: those with open gates, but never one and its negation.

    The best two are always counted, because a clause with fewer would learn nothing in its round.
    """
    is_negation = torch.arange(logits.shape[-1], device=logits.device) >= logits.shape[-1] // 2
    beaten = torch.where(is_negation, logits <= _negations(logits), logits < _negations(logits))
    best = logits.masked_fill(beaten, -torch.inf).gather(1, literals)
    best, places = best.topk(min(MAX_COUNTED, literals.shape[-1]))
    chosen = best > 0
    chosen[:, :2] = best[:, :2].isfinite()
    chosen[:, 0] = True
    return torch.zeros_like(logits).scatter_(1, literals.gather(1, places), chosen.to(logits))


def _conjunction_features(
    examples: LabelledTables, draft: Draft, fired: Tensor, passed: Tensor, kept: Tensor
) -> Tensor:
    """What each conjunction covers: in all, beyond the count, and beyond the other clauses too."""
    beyond = fired * (1 - passed[:, None])
    only_kept = (kept[:, None] @ fired) == kept[..., None] * fired
    only = fired.sum(1, keepdim=True) == fired
    rows = torch.stack([fired, beyond, beyond * only_kept, beyond * only], dim=2)
    counts = (rows.flatten(1, 2) @ examples.weights.mT).view(*rows.shape[:-1], 2)
    parts = [
        (counts + 1).log().flatten(2) / 2,
        squash(counts[..., 0] - counts[..., 1]) / 2,
        draft.conjunctions.sum(-1, keepdim=True) / 3,
        kept[..., None],
    ]
    return torch.cat(parts, dim=-1)


def _verdict_features(
    examples: LabelledTables,
    draft: Draft,
    fired: Tensor,
    passed: Tensor,
    kept: Tensor,
    counted: Tensor,
) -> Tensor:
    """The rows on which the draft and the rule with the count agree and differ, and their sizes."""
    old = fired.amax(1)
    new = torch.maximum(passed, (kept[..., None] * fired).amax(1))
    rows = torch.stack([old * new, old * (1 - new), (1 - old) * new, (1 - old) * (1 - new)], dim=1)
    counts = (rows @ examples.weights.mT).flatten(1)
    wrong = (torch.stack([old, new], dim=1) - examples.weights[:, :1]).abs().sum(-1)
    gain = wrong[:, :1] - wrong[:, 1:]
    lengths = draft.conjunctions.sum(-1)
    n_counted = counted.sum(-1)
    sizes = torch.stack([(lengths * draft.in_use).sum(-1), (lengths * kept).sum(-1), n_counted], 1)
    parts = [
        (counts + 1).log() / 3,
        (wrong + 0.5).log() / 2,
        squash(gain),
        squash(gain / (counts[:, 2:6].sum(-1, keepdim=True) + 1).sqrt()),
        10 * gain / old.shape[-1],
        sizes.log1p(),
        squash(sizes[:, :1] - sizes[:, 1:].sum(-1, keepdim=True)),
    ]
    return torch.cat(parts, dim=-1)
