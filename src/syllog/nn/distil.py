"""Short rules that imitate a network, with the fidelity that they reach on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from syllog.errors import SyllogError
from syllog.learn import SAMPLE_ROWS, Examples, Settings, imitate
from syllog.nn.counting import counting_rules
from syllog.nn.network import RuleNetwork
from syllog.rules import Header, Margins, RuleSet
from syllog.tables import Table, as_table, describe

HELD_OUT = 0.2  # The share of the rows on which fidelity is measured.
# With fewer rows than this, the held-out share would be under four rows.
FEWEST_ROWS = 20


class DistilledRules(RuleSet):
    """A rule set that approximates a network. Its text says how well, in a comment.

    Attributes
    ----------
    fidelity
        On rows that the rules were not fitted to, the share of the network's decisions that they
        repeat, or for regression their R² against its predictions.
    """

    fidelity: float

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), super().__reduce__()[1], {"fidelity": self.fidelity}


def distil(
    table: Table,
    names: Sequence[str],
    scores: NDArray[Any],
    header: Header,
    settings: Settings,
    groups: NDArray[np.intp] | None = None,
) -> DistilledRules:
    """Rules on the columns `names` for a network's `scores`, with `header`'s target and classes.

    Rows with the same code in `groups` are all fitted or all held out.
    """
    classes = header.classes
    if table.n_rows < (fewest := max(FEWEST_ROWS, 2 * len(classes or ()))):
        raise SyllogError(f"X has {table.n_rows} rows: to_rules needs at least {fewest}")
    link = Header(header.target, classes).link  # A network's ties go to the first class.
    held, fitted = _split(table.n_rows, groups, fewest // 2, settings.seed)
    fitted = fitted[:SAMPLE_ROWS]
    # The labels only order the classes, and must hold each, even one that the network never picks.
    y = link.decide_scores(scores[fitted])
    y[: len(classes or ())] = range(len(classes or ()))
    weight = np.ones(len(fitted))
    examples = Examples(table.take(fitted), tuple(names), {}, header.target, classes, y, weight)
    entities = None if groups is None else np.unique(groups[fitted], return_inverse=True)[1]
    positive = classes[header.positive_index] if classes and len(classes) == 2 else None
    examples = replace(examples, positive=positive, groups=entities)
    found = imitate(examples, scores[fitted], settings)
    if positive is not None and settings.max_conditions != 1:
        found = _or_count(found, examples, scores[fitted], settings.max_rules)
    # A category that a rule names was common enough, or needed, among the fitted rows.
    needed = {name: domain.column.categories for name, domain in found.domains.items()}
    columns = tuple(
        describe(x, table[x], needed=needed[x], groups=groups) for x in names if x in needed
    )
    whole = Header(header.target, classes, columns, positive=positive)
    theirs, ours = scores[held], RuleSet(found.statements, whole).scores(table.take(held))
    agreement = link.fidelity(link.decide_scores(theirs), link.decide_scores(ours))
    wording = "{:.1%} of its decisions" if classes else "R2 {:.3f} against its predictions"
    note = wording.format(agreement)
    comment = f"These rules approximate a network. Fidelity on {len(held):,} held-out rows: {note}."
    rules = DistilledRules(found.statements, whole, Margins(top=(comment,)))
    rules.fidelity = agreement
    return rules


def _or_count(found: RuleSet, examples: Examples, scores: NDArray[Any], max_rules: int) -> RuleSet:
    """A count in place of `found`, if there is one that is as faithful and no longer.

    A convincing count needs only one of the two: to be no longer, or to be more faithful.
    """
    best = counting_rules(examples, scores)
    if best is None or len(best.statements) - 1 > max_rules:
        return found
    count = RuleSet(best.statements, Header(examples.target, examples.classes))
    ours, theirs = (
        np.mean(rules.scores(examples.table).argmax(axis=1) == scores.argmax(axis=1))
        for rules in (count, found)
    )
    if count.n_conditions <= found.n_conditions:
        return count if best.is_convincing or ours >= theirs else found
    return count if best.is_convincing and ours > theirs else found


def _split(
    n_rows: int, groups: NDArray[np.intp] | None, fewest: int, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The held-out rows and the fitted ones, each in random order."""
    rng = np.random.default_rng(seed)
    order, count = rng.permutation(n_rows), int(HELD_OUT * n_rows)
    if groups is not None:
        turns = rng.permutation(groups.max() + 1)[groups[order]]
        is_held = turns <= np.sort(turns)[count - 1]
        if (~is_held).sum() >= fewest:  # Else one entity has nearly all the rows.
            return order[is_held], order[~is_held]
    return order[:count], order[count:]


def name_columns(
    network: RuleNetwork, X: Any, feature_names: Sequence[str] | None
) -> tuple[Table, list[str]]:
    """`X` as a table, and the names that the network's inputs have in it.

    A data frame's own names count, unless `feature_names` gives others.
    """
    table = source = as_table(X.detach().cpu().numpy() if isinstance(X, Tensor) else X)
    if feature_names is not None or not source.named:
        names = network.column_names(feature_names)
        if not set(names) <= set(source.names):
            table = Table(names, source.n_rows, lambda at: source[source.names[at]])
    else:
        by_name = set(network.feature_names) <= set(source.names)
        names = network.feature_names if by_name else list(source.names)
    return table, names
