"""From the truths of concepts in labelled images to a few rules for each class.

The table learner proposes conditions for one class at a time. One softmax regression then chooses
among all the proposals and weighs them, since a concept is worth most where it parts a class from
the one that it is mistaken for.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from syllog.errors import quietly
from syllog.learn import RuleClassifier
from syllog.rules import (
    Floats,
    Header,
    Leaf,
    Predicate,
    RuleSet,
    ScoreRule,
    inputs_of,
    leaf_name,
    round_weight,
)
from syllog.vision.model import reads_a_truth

Truths = Mapping[str, Floats]

# With fewer images of a class, the table learner finds little that pays for itself, so every
# concept that is typical of the class is proposed.
FEW_IMAGES = 20
# A concept is typical of a class if its mean truth there is this share of the way from its overall
# mean to its mean in the class where it is truest. Others can raise accuracy a little by standing
# in for an absence, but the rules then mislead: "a frog, for its landing gear".
_TYPICAL = 0.7
# The proposals for each place in a class's rules. The rest of them are alternatives.
_PROPOSALS = 2
# A normal prior on each weight. Without it, classes that the concepts part cleanly would get
# endless weights, and their probabilities would no longer rank the images by doubt.
_WEIGHT_SPREAD = 8.0
# The log-likelihood that a rule must add, as in Akaike's criterion.
_LEAST_GAIN = 1.0


def learn_concept_rules(
    truths: Truths,
    labels: NDArray[np.integer],
    classes: Sequence[str],
    per_class: int,
    seed: int,
    targets: Truths | None = None,
) -> RuleSet:
    """Rules that each add to one class as one concept grows truer, `per_class` at most.

    `labels` has each image's place among `classes`. No rule counts an absence: "a horse, for its
    mane" can be checked against the picture, and "for its lack of sails" says little.

    `targets` has the concepts' own labels, with NaN for none. No rule may contradict them, however
    well it would score through a concept that was badly learned.
    """
    candidates = [
        (label, leaf)
        for label in range(len(classes))
        for leaf in _propose(
            _uncontradicted(truths, targets, labels == label), labels, label, per_class, seed
        )
    ]
    values = np.zeros((len(labels), len(candidates)))
    for at, (_, leaf) in enumerate(candidates):
        values[:, at] = _values(leaf, truths)
    wanted = np.eye(len(classes))[labels]
    chosen = _choose(values, candidates, wanted, per_class)
    base, weights, _ = _weigh(values[:, chosen], [candidates[at][0] for at in chosen], wanted)
    rules = [
        ScoreRule(((classes[candidates[at][0]], round_weight(weight)),), candidates[at][1])
        for at, weight in zip(chosen, weights, strict=True)
        if weight > 0
    ]
    rules.sort(key=lambda rule: (classes.index(str(rule.weights[0][0])), -rule.weights[0][1]))
    start = ScoreRule(tuple(zip(classes, map(round_weight, base), strict=True)))
    return RuleSet([start, *rules], Header("class", tuple(classes)))


def _uncontradicted(truths: Truths, targets: Truths | None, members: NDArray[np.bool_]) -> Truths:
    """The concepts but for those that the labels show to be no commoner in a class than outside."""

    def is_contradicted(labelled: Floats) -> bool:
        inside, outside = (labelled[rows & ~np.isnan(labelled)] for rows in (members, ~members))
        return bool(len(inside) and len(outside) and inside.mean() <= outside.mean())

    return {x: own for x, own in truths.items() if not (targets and is_contradicted(targets[x]))}


def _propose(
    truths: Truths, labels: NDArray[np.integer], label: int, per_class: int, seed: int
) -> list[Leaf]:
    """Concepts, and ramps on them, that tell a class from the others or from its nearest rival."""
    members = labels == label
    if not truths or not members.any() or members.all():
        return []
    table = np.column_stack([*truths.values()])
    means = {other: table[labels == other].mean(0) - table.mean(0) for other in np.unique(labels)}
    names = list(compress(truths, means[label] > _TYPICAL * np.max([*means.values()], 0)))
    if members.sum() < FEW_IMAGES or not names:
        return [Predicate(name) for name in names]
    centre = means.pop(label)
    rival = min(means, key=lambda other: np.linalg.norm(means[other] - centre))
    learner = RuleClassifier(
        _PROPOSALS * per_class, 1, monotone=dict.fromkeys(names, 1), keep=names, random_state=seed
    )
    found: list[Leaf] = []
    for rows in (np.ones_like(members), members | (labels == rival)):
        with quietly():  # Its warnings are about a table that the user never sees.
            learner.fit({name: truths[name][rows] for name in names}, members[rows])
        for leaf in inputs_of(learner.rules_.statements):
            found += [Predicate(leaf_name(leaf)), *filter(_rises_by_degrees, [leaf])]
    return list(dict.fromkeys(found))


def _rises_by_degrees(leaf: Leaf) -> bool:
    """Whether it is graded. A threshold fits the training images better and new ones worse."""
    values = _values(leaf, {leaf_name(leaf): np.linspace(0, 1, 21)})
    return bool(values[0] < values[-1]) and len(set(values)) > 2 and reads_a_truth(leaf)


def _values(condition: Leaf, truths: Truths) -> Floats:
    name = leaf_name(condition)
    rules = RuleSet([ScoreRule((("score", 1.0),), condition)], Header("score", None))
    return rules.activations({name: truths[name]})[:, 0]


def _choose(
    values: Floats, candidates: Sequence[tuple[int, Leaf]], wanted: Floats, per_class: int
) -> list[int]:
    """Add the candidate that gains most, refit, and go on while one is allowed and worth it.

    Every class gets its best candidate in the first round. Otherwise the last class to be served
    would need no rule, and would win for no reason that can be shown.
    """
    owners = [label for label, _ in candidates]
    chosen: list[int] = []
    while True:
        *_, found = _weigh(values[:, chosen], [owners[at] for at in chosen], wanted)
        gains = _gains(values, found[:, owners], wanted[:, owners])
        used = {(owners[at], leaf_name(candidates[at][1])) for at in chosen}
        counts = Counter(label for label, _ in used)
        allowed = [
            at
            for at, (label, leaf) in enumerate(candidates)
            if counts[label] < per_class and (label, leaf_name(leaf)) not in used
            if gains[at] >= _LEAST_GAIN
        ]
        if not allowed:
            return chosen
        allowed.sort(key=gains.__getitem__)
        chosen += allowed[-1:] if chosen else {owners[at]: at for at in allowed}.values()


def _gains(values: Floats, found: Floats, wanted: Floats) -> Floats:
    """What each column adds to the log-likelihood, by a Newton step on its weight and the base.

    `found` and `wanted` are the probabilities of the column's class. A negative weight gains 0.
    """
    curvature = found * (1 - found)
    centred = values - (curvature * values).sum(0) / curvature.sum(0)
    slope = (centred * (wanted - found)).sum(0).clip(min=0)
    return slope**2 / ((curvature * centred**2).sum(0) + _WEIGHT_SPREAD**-2) / 2


def _weigh(values: Floats, owners: list[int], wanted: Floats) -> tuple[Floats, Floats, Floats]:
    """The base, each column's weight (0 or more) for its owner, and the probabilities."""
    count = wanted.shape[1]
    to_classes = np.eye(count)[owners]

    def log_probabilities(numbers: Floats) -> Floats:
        return log_softmax(numbers[:count] + (values * numbers[count:]) @ to_classes, axis=1)

    def loss(numbers: Floats) -> tuple[float, Floats]:
        logs = log_probabilities(numbers)
        errors, pull = np.exp(logs) - wanted, numbers / _WEIGHT_SPREAD**2
        gradient = np.concat([errors.sum(0), (values * errors[:, owners]).sum(0)])
        return pull @ numbers / 2 - (logs * wanted).sum(), gradient + pull

    bounds = [(None, None)] * count + [(0, None)] * len(owners)
    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:count], best[count:], np.exp(log_probabilities(best))
