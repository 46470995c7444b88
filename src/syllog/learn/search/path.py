"""The best rules of each size, and the choice among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syllog.learn.search.candidates import Prices
from syllog.learn.search.conditions import Count, Rule
from syllog.learn.search.counting import replace_members
from syllog.learn.search.draft import Draft, Model
from syllog.learn.search.moves import improve, revise

# Beyond its conditions, a rule pays this share of a condition's price for each nat that it takes to
# name it, and this one for each further category. So the plainer of two like rules wins.
PER_NAT, PER_CATEGORY = 0.1, 0.5
EVIDENCE = 0.25  # the least that a category pays, or sets would gather what chance has favoured


class Step(NamedTuple):
    """A model, the nats by which its loss exceeds the best's, and its estimated score."""

    model: Model
    shortfall: float
    score: float


def growing(
    draft: Draft, pool: Sequence[Rule], first: float, last: float, least_loss: float
) -> dict[int, Model]:
    """Halve a condition's price from `first` to `last`, and keep the latest model of each size.

    At each price, rules come, change and go for as long as that pays. Rules on several columns come
    only from `pool`. What the rules leave, above the `least_loss` that any could reach, acts as
    noise on the rows, so a nat costs at least its variance.
    """
    models, price = {0: draft.model}, first
    revised: set[tuple[int, Rule]] = set()
    counts = [rule[0] for rule in pool if len(rule) == 1 and isinstance(rule[0], Count)]
    draft.on_change = lambda: models.update({draft.size: draft.model})
    while price > last and len(draft.users) < draft.limits.rules and draft.size < draft.limits.size:
        price = max(price / 2, last)
        noise = 2 * (draft.task.surprise(draft.scores()) - least_loss) / draft.task.targets.size
        per_nat = max(PER_NAT * price, noise)
        draft.candidates.prices = Prices(
            price, per_nat, max(min(PER_CATEGORY * price, 1), noise, EVIDENCE)
        )
        draft.forget()
        for output in range(len(draft.model)):
            swapped = sum(replace_members(draft, output, count) for count in counts)
            if improve(draft, output, pool) + swapped:
                rules = [x for x in draft.model[output].rules if (output, x) not in revised]
                revised |= {(output, rule) for rule in rules}
                if [rule for rule in rules if revise(draft, output, rule) != rule]:
                    improve(draft, output, pool)
    return models


def shrinking(draft: Draft) -> dict[int, Model]:
    """Drop one rule after another, each time the one whose conditions are worth least."""
    models = {draft.size: draft.model}
    while draft.users:
        worth = dict.fromkeys(draft.users, 0.0)
        for output in range(len(draft.model)):
            solution = draft.quadratic(output).solution
            for rule, own in zip(solution.rules, solution.worth(), strict=True):
                worth[rule] += own / draft.candidates.size(rule)
        weakest = min(worth, key=worth.__getitem__)
        for output, (rules, _) in enumerate(draft.model):
            if weakest in rules:
                draft.remove(output, rules.index(weakest))
        models[draft.size] = draft.model
    return models


def smallest_good(steps: dict[int, Step], price: float) -> int:
    """The size beyond which no conditions make up for their `price`."""
    sizes = sorted(steps)
    return sizes[int(np.argmin([steps[size].shortfall + price * size for size in sizes]))]


def ever_better(steps: dict[int, Step], kept: int) -> dict[int, Step]:
    """The steps that beat every smaller one, and that of the size `kept` in any case."""
    better, least = {}, np.inf
    for size, step in sorted(steps.items()):
        if step.shortfall < least or size == kept:
            better[size], least = step, min(step.shortfall, least)
    return better
