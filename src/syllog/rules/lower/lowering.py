"""A whole rule set as terms: the same additions in the same order as `RuleSet` makes."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import cast

from syllog.errors import SyllogError
from syllog.files import TOTAL_POINTS, output_labels, output_names
from syllog.rules.domains import Reading
from syllog.rules.formula import Formula, Leaf, Predicate, Ramp
from syllog.rules.literals import Key, label_key
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.intervals import formula_bounds, infer
from syllog.rules.logic.strata import rules_in, strata_for
from syllog.rules.lower.terms import Graph, Term
from syllog.rules.points import PointsLink
from syllog.rules.ruleset import RuleSet
from syllog.rules.run.scoring import GROUP
from syllog.rules.statements import leaves_of


@dataclass(frozen=True)
class Lowered:
    """A rule set as terms, ready for an export to spell.

    `outputs` has the term of each output column, under the name that `syllog predict` gives it.
    `terms` has every term that those need, each after its operands.
    """

    outputs: dict[str, Term]
    terms: list[Term]

    @property
    def cells(self) -> list[Term]:
        """The terms that read a column."""
        return [term for term in self.terms if term.op == "cell"]

    @cached_property
    def inputs(self) -> dict[str, Reading]:
        """How each column is read, by its name."""
        return dict(cell.detail for cell in self.cells)


def lower_rules(rules: RuleSet, mixed_labels: bool = False) -> Lowered:
    """The terms of a rule set's prediction, its probabilities and any total of points.

    Class labels of several types become text, unless `mixed_labels` says that the export's language
    can hold them as they are.
    """
    if not isinstance(rules, RuleSet):
        raise SyllogError(
            f"cannot export a {type(rules).__name__}; give a RuleSet, such as model.rules_"
        )
    if rules.header is None:
        raise SyllogError("there is no score rule, so nothing to export; add one")
    graph = Graph(rules.domains)
    labels = rules.header.outputs if mixed_labels else output_labels(rules.header.outputs)
    link, scores = rules.link, score_terms(rules, graph)
    outputs = link.output_terms(graph, scores, labels)
    named = dict(zip(output_names(rules.classes), outputs, strict=True))
    if isinstance(link, PointsLink):
        named[TOTAL_POINTS] = link.total_term(graph, scores)
    return Lowered(named, graph.needed(list(named.values())))


def score_terms(rules: RuleSet, graph: Graph) -> list[Term]:
    """A term for each output's score.

    The weights are added in the same groups and order as `Scorer` adds them, so that an export
    agrees with `predict` in the last bit.
    """
    assert rules.header is not None
    truths = truth_terms(rules, graph)
    crisp = [rule for rule in rules.score_rules if truths[rule.condition][1]]
    addends: dict[Key, list[Term | float]] = defaultdict(list)
    for output, weight in rules.base.weights if rules.base else ():
        addends[label_key(output)].append(weight)
    for at in range(0, len(crisp), GROUP):
        group = defaultdict(list)
        for rule in crisp[at : at + GROUP]:
            for output, weight in rule.weights:
                holds = truths[rule.condition][0]
                group[label_key(output)].append(graph.term("if", holds, weight, 0))
        for key, terms in group.items():
            addends[key].append(graph.chain("+", terms))
    for rule in rules.score_rules:
        truth, is_crisp = truths[rule.condition]
        for output, weight in () if is_crisp else rule.weights:
            addends[label_key(output)].append(weight * truth)
    return [
        graph.titled(f"score {output}", graph.chain("+", addends[label_key(output)] or [0]))
        for output in rules.header.outputs
    ]


def truth_terms(rules: RuleSet, graph: Graph) -> dict[Formula | None, tuple[Term, bool]]:
    """For each score rule's condition, its term and whether it is crisp.

    A crisp condition is always 0 or 1, and its term is a test. The term of any other is the lower
    bound of its truth.
    """
    conditions = rules.conditions
    strata = strata_for(conditions, rules.implications)
    for stratum in strata:
        if stratum.cyclic:
            raise SyllogError(
                f"the cycle of implications through {next(iter(stratum.rules))!r} has no form in "
                "SQL or any export; rewrite them so that no head depends on itself"
            )
    defining = {head: own for stratum in strata for head, own in stratum.rules.items()}
    read = list(dict.fromkeys(leaves_of([*rules.score_rules, *rules_in(strata)])))
    crisp = set(filter(rules.evaluator.is_crisp, [*conditions, *read]))
    for head, own in defining.items():
        if Predicate(head) in crisp:
            graph.define(head, (rule.body for rule in own))
    known: dict[Leaf, Bounds] = {}
    for leaf in read:
        if leaf in crisp:
            known[leaf] = Bounds(*[graph.truth(graph.test(leaf))] * 2)
        elif isinstance(leaf, Ramp):
            known[leaf] = Bounds(*[graph.ramp(leaf)] * 2)
        elif isinstance(leaf, Predicate) and leaf.name not in defining:
            cell = graph.cell(leaf.name, "truth")
            known[leaf] = Bounds(*[graph.term("if", graph.term("missing", cell), 0, cell)] * 2)
    xp = cast(ModuleType, graph)
    known = infer([s for s in strata if graph.heads.keys().isdisjoint(s.rules)], known, xp)
    return {
        x: (rules.evaluator.lowered(x, graph) or formula_bounds(x, known, xp).lower, x in crisp)
        for x in conditions
    }
