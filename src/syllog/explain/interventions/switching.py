"""The one mechanism behind every explanation: switch rules off, and run the model again."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from syllog.errors import SyllogError
from syllog.explain.interventions.rule_set_subject import RuleSetSubject
from syllog.explain.interventions.subject import Subject
from syllog.rules import Floats, RuleSet


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a model gave under an intervention.

    Attributes
    ----------
    scores
        Logits shaped (rows, classes), or numbers shaped (rows, 1). A network with one logit has the
        scores (0, logit).
    activations
        Shaped (rows, rules), after any gate.
    predictions
        A class or a number for each row.
    """

    scores: Floats
    activations: NDArray[Any]
    predictions: NDArray[Any]


def intervene(
    model: Any,
    X: Any,
    *,
    drop: int | Sequence[int] = (),
    keep: ArrayLike | None = None,
    freeze: bool = False,
    prune: float = 0.0,
) -> Outcome:
    """Run a model with some of its rules switched off.

    Parameters
    ----------
    model
        A rule set, a network or a fitted estimator.
    X
        The rows: scaled for a network, and raw for the others.
    drop
        The numbers of the rules to switch off, from 0.
    keep
        Booleans, (rules,) or (rows, rules), that are false for rules to switch off. If `X` is one
        row, each row of `keep` is a separate intervention on it.
    freeze
        Hold the gates as they were without the intervention, so that no other rule steps in for one
        that is off.
    prune
        Switch off each rule where its activation is below this.

    Returns
    -------
    Outcome
        The scores, activations and predictions.

    Examples
    --------
    >>> from syllog import RuleSet
    >>> rules = RuleSet.parse('''
    ...     -1 to "bad"
    ...     +2 to "bad" if debt > 500
    ...     +0.5 to "bad" if age < 25
    ... ''')
    >>> intervene(rules, {"debt": 700, "age": 20}, drop=[1]).predictions[0]
    'bad'
    """
    subject = as_subject(model)
    rows, count = subject.read(X)
    mask = np.atleast_2d(np.ones(subject.n_rules) if keep is None else keep).astype(bool)
    if mask.shape[1:] != (subject.n_rules,) or (count != 1 and len(mask) not in (1, count)):
        raise SyllogError(
            f"keep has the shape {mask.shape}: give ({subject.n_rules},) "
            f"or ({count}, {subject.n_rules}) booleans"
        )
    for rule in np.atleast_1d(drop).tolist():
        if rule not in range(subject.n_rules):
            raise SyllogError(
                f"there is no rule {rule!r}: they run from 0 to {subject.n_rules - 1}"
            )
        mask[:, int(rule)] = False
    if count != 1:
        mask = np.broadcast_to(mask, (count, subject.n_rules))
    scores, activations = subject.run(rows, mask, freeze, prune)
    predictions = subject.link.predict(subject.link.value(scores))
    if subject.classes is not None:
        predictions = predictions.astype(object)
    return Outcome(scores, activations, predictions)


def as_subject(model: Any, feature_names: Sequence[str] | None = None) -> Subject:
    """The model behind the interface that interventions use. Only a network needs the names."""
    if isinstance(model, RuleSet):
        return RuleSetSubject(model)
    if "syllog.nn" in sys.modules:  # otherwise it is no network, and torch may be absent
        from syllog.explain.interventions.network_subjects import EstimatorSubject, NetworkSubject
        from syllog.nn import RuleNetwork

        if isinstance(model, RuleNetwork):
            return NetworkSubject(model, feature_names)
        if hasattr(model, "network_"):
            return EstimatorSubject(model)
    if hasattr(model, "rules_"):
        return RuleSetSubject(model.rules_, model._table)
    raise SyllogError(
        f"cannot explain a {type(model).__name__}: "
        "give a RuleSet, a network of syllog.nn or a fitted estimator"
    )
