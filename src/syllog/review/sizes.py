"""How a fit found its rules, and what a smaller or a larger model would score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from syllog.errors import quietly
from syllog.learn import objective_for
from syllog.review.dataset import Dataset

SHARES = (1 / 4, 1 / 2, 3 / 4, 1, 3 / 2, 2)  # of the chosen size, at which to show a score

_STRATEGIES = {
    "exact": "the labels follow a policy, which the rules describe",
    "proved": "a few strong rules are the whole story",
    "taught": "many weak effects add up, so the rules were fitted to a smoother model of them",
}


def size_lines(model: Any, fits: Sequence[tuple[Any, Dataset, Dataset]]) -> list[str]:
    """The strategy of a fitted search, and a table of held-out scores by size.

    `fits` has estimators with their training rows and their held-out rows. Each already holds its
    models of other sizes, so nothing is fitted again. Other estimators have neither to show.
    """
    if not hasattr(model, "strategy_") or not model.rules_.size:
        return []
    lines = [f'The strategy was "{model.strategy_}": {_STRATEGIES[model.strategy_]}.']
    chosen, reached = model.rules_.size, model.path_["size"].to_numpy()
    reached = reached[reached > 0]
    if not fits or len(reached) < 2:
        return lines
    sizes = sorted({int(reached[np.abs(reached - x * max(chosen, 1)).argmin()]) for x in SHARES})
    objective = objective_for(model.rules_)
    with quietly():  # The fit has given the warnings.
        scores = [
            objective.metrics([(x.at_size(size).rules_, train, test) for x, train, test in fits])
            for size in sizes
        ]
    name = "accuracy" if len(model.rules_.classes or ()) > 2 else next(iter(scores[0]))
    return [
        *lines,
        f"These rules have size {chosen}, which counts conditions. On the same held-out rows:",
        f"{'with --size':<18}" + "".join(f"{size:>9}" for size in sizes),
        f"{'held-out ' + name:<18}" + "".join(f"{score[name][0]:>9.3f}" for score in scores),
    ]
