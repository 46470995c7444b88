"""The inducer: a network that reads labelled rows and writes a rule."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from syllog.errors import require_counts
from syllog.induce.counting import Counting, CountingSlot, Draft
from syllog.induce.encoder import LiteralEncoder
from syllog.induce.evidence import (
    N_CLAUSE_FEATURES,
    N_LITERAL_FEATURES,
    Evidence,
    Shortlist,
    clause_truth,
)
from syllog.induce.statistics import LabelledTables, describe_literals

_EMBEDDING = 10
_OFF_LOGIT = -6.0


@dataclass(frozen=True)
class Architecture:
    """The inducer's sizes.

    Attributes:
        width: Of a literal's hidden state.
        slot_width: Of a slot's.
        slots: The most conjunctions in a rule.
        candidates: How many literals a slot considers in a round.
        rounds: How often the slots look at the examples, at most.
        attention: Whether literals attend over the examples.
        counting: Whether there is a slot for a counting clause.
    """

    width: int = 48
    slot_width: int = 64
    slots: int = 8
    candidates: int = 12
    rounds: int = 20
    attention: bool = True
    counting: bool = True

    def __post_init__(self) -> None:
        require_counts(width=self.width, slot_width=self.slot_width, most=1024)
        require_counts(slots=self.slots, candidates=self.candidates, rounds=self.rounds, most=64)

    def rounds_for(self, n_rows: int) -> int:
        """Few rows support only a short rule, which takes few rounds: 6 for 32 rows, 16 for 256."""
        return min(self.rounds, max(6, round(n_rows**0.5)))


@dataclass(frozen=True)
class Induction:
    """The rule after each round.

    Attributes:
        literals: (batch, rounds, slots, candidates), the literals that each slot considered.
        gate_logits: Their gates, shaped alike. Every other literal's gate is 0.
        switch_logits: (batch, rounds, slots), the clause gates.
        relevance: (batch, literals), logits that a literal belongs in the rule.
        pseudo_counts: (batch, 2, 2), the positives and negatives to add to the rows that the rule
            covers and to those it leaves, so that their shares hold on new rows.
        counting: What the counting slot made of these conjunctions, if it ran.
    """

    literals: Tensor
    gate_logits: Tensor
    switch_logits: Tensor
    relevance: Tensor
    pseudo_counts: Tensor
    counting: Counting | None = None

    def spread(self, values: Tensor) -> Tensor:
        """Values of the last rounds' candidates, among all literals: (..., slots, literals)."""
        dense = values.new_zeros(*values.shape[:-1], self.relevance.shape[-1])
        return dense.scatter(-1, self.literals[:, -values.shape[1] :], values)

    def clauses(self) -> tuple[Tensor, Tensor]:
        """The last gates, cut at 0.5: literals (batch, slots, literals) and clauses in use."""
        return self.spread(self.gate_logits[:, -1:])[:, 0] > 0, self.switch_logits[:, -1] > 0


class _LiteralGates(nn.Module):
    """Sets each candidate's gate, under FiLM from its slot."""

    def __init__(self, width: int, slot_width: int, candidates: int) -> None:
        super().__init__()
        self.first = nn.Linear(N_LITERAL_FEATURES + _EMBEDDING + 2, width, bias=False)
        self.place = nn.Parameter(torch.zeros(candidates, width))
        self.summary = nn.Linear(2 * width, slot_width)
        self.film = nn.Linear(slot_width, 2 * width)
        self.second = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, 1)

    def forward(self, shortlist: Shortlist, known: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
        inputs = torch.cat([shortlist.features, known], dim=-1)
        hidden = (self.first(inputs) + self.place[: inputs.shape[2]]).relu_()
        slots = slots + self.summary((shortlist.pooling @ hidden).flatten(2)).relu()
        scale, shift = self.film(slots)[:, :, None].chunk(2, dim=-1)
        hidden = torch.addcmul(shift, self.second(hidden), 1 + scale).relu_()
        return 2 * self.output(hidden)[..., 0] - 2, slots


class _ClauseGates(nn.Module):
    """Updates each slot from its new clause and from the other slots, and sets its gate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width + N_CLAUSE_FEATURES + 2, width)
        self.others = nn.Linear(width, width, bias=False)
        self.second = nn.Linear(width, width)
        self.update = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, 1)

    def forward(self, slots: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.first(torch.cat([slots, features], dim=-1)).relu_()
        hidden = (self.second(hidden) + self.others(hidden.mean(1, keepdim=True))).relu_()
        return 2 * self.output(hidden)[..., 0] - 1.5, self.norm(slots + self.update(hidden))


class Inducer(nn.Module):
    """Parallel slots, each of which writes one clause and revises it over several rounds."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        width, slot_width = architecture.width, architecture.slot_width
        self.encoder = LiteralEncoder(width, _EMBEDDING, architecture.attention)
        self.queries = nn.Parameter(0.3 * torch.randn(architecture.slots, slot_width))
        self.start = nn.Linear(width, slot_width)
        self.literal_gates = _LiteralGates(width, slot_width, architecture.candidates)
        self.clause_gates = _ClauseGates(slot_width)
        self.optimism = nn.Sequential(nn.Linear(slot_width, 32), nn.ReLU(), nn.Linear(32, 4))
        self.counting = CountingSlot(width, slot_width) if architecture.counting else None

    def forward(
        self, examples: LabelledTables, rounds: int | None = None, count: bool = True
    ) -> Induction:
        """Write conjunctions and then, unless `count` is False, try a counting clause."""
        rounds = rounds or self.architecture.rounds_for(examples.table.shape[-1])
        statistics, correlation = describe_literals(examples)
        relevance, embeddings, context = self.encoder(statistics, examples)
        evidence = Evidence(examples, correlation, relevance.detach())
        slots = self.queries + self.start(context)[:, None]
        logits = self._seeds(relevance)
        gates = logits.sigmoid() * (logits > _OFF_LOGIT)
        truth = clause_truth(gates, evidence.falsity)
        switches = torch.full_like(truth[..., 0], 0.05)
        size = min(self.architecture.candidates, relevance.shape[-1])
        offsets = torch.arange(len(relevance), device=relevance.device) * relevance.shape[-1]

        history = []
        for clock in _clocks(rounds).to(slots.device):
            shortlist = evidence.shortlist(gates, truth, switches, size)
            literals = shortlist.literals
            embedded = embeddings.flatten(0, 1).index_select(
                0, (literals + offsets[:, None, None]).flatten()
            )
            before = logits.gather(-1, literals).clamp(_OFF_LOGIT, -_OFF_LOGIT) / 4
            known = torch.cat([embedded.view(*literals.shape, -1), before[..., None]], dim=-1)
            gate_logits, slots = self.literal_gates(shortlist, known, slots)

            logits = torch.full_like(logits, _OFF_LOGIT).scatter(-1, literals, gate_logits)
            gates = torch.zeros_like(gates).scatter_(-1, literals, gate_logits.detach().sigmoid())
            truth = clause_truth(gates, evidence.falsity)
            features = evidence.clause_features(gates, truth, switches)
            features = torch.cat([features, clock.expand(*features.shape[:2], -1)], dim=-1)
            switch_logits, slots = self.clause_gates(slots, features)
            switches = switch_logits.detach().sigmoid()
            history.append((literals, gate_logits, switch_logits))

        pseudo_counts = self.optimism(slots.detach().mean(1)).clamp(-4, 6).exp().view(-1, 2, 2)
        literals, gate_logits, switch_logits = (
            torch.stack(part, dim=1) for part in zip(*history, strict=True)
        )
        induction = Induction(literals, gate_logits, switch_logits, relevance, pseudo_counts)
        if self.counting is None or not count:
            return induction
        conjunctions, in_use = (part.to(slots) for part in induction.clauses())
        state = slots.detach().mean(1)
        draft = Draft(statistics, correlation, relevance.detach(), conjunctions, in_use, state)
        # One clause settles sooner than eight that have to share out the rows.
        return replace(induction, counting=self.counting(examples, draft, max(3, rounds // 2)))

    def _seeds(self, relevance: Tensor) -> Tensor:
        """First gate logits. Each slot starts from another relevant literal, to part their ways."""
        n_slots, n_literals = self.architecture.slots, relevance.shape[-1]
        best = relevance.topk(min(n_slots, n_literals)).indices
        logits = relevance.new_full((len(relevance), n_slots, n_literals), _OFF_LOGIT)
        return logits.scatter_(-1, best[..., None], 2.0)


def _clocks(rounds: int) -> Tensor:
    """For each round, how near the start and how near the end it is: (rounds, 2)."""
    number = torch.arange(rounds)
    return torch.stack([2 * 0.6**number, 3 * 0.75 ** number.flip(0)], dim=1)
