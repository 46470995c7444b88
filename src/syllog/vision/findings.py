"""What held-out images showed of a model: how its predicates behave, and when it errs."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from syllog.errors import SyllogError
from syllog.nn import Part

# At this correlation, one truth explains four fifths of the other's variance.
COPY_CORRELATION = 0.9
# Among fewer images, unrelated truths reach that correlation by chance.
_FEWEST_COMPARED = 20
# A guess misses half of the labels. A predicate that misses more than this is nearer a guess than
# a reader of its name would assume.
_MOST_MISSED = 0.2

Floats = NDArray[np.floating]


class Findings(Part):
    """What was measured on held-out images. It is saved with the model.

    Parameters
    ----------
    agreement : mapping of str to (int, int)
        For each predicate that had labels among them: how many it matched, and how many there were.
    copies : sequence of sequence of str
        Groups of predicates that the images or their labels do not tell apart.
    class_copies : mapping of str to str
        Predicates that they do not tell apart from a class, each with that class.
    steps : sequence of (float, int, int)
        Top probabilities, from the greatest down, each with the number of images that reached it
        and the number of mistakes among those.
    """

    def __init__(
        self,
        agreement: Mapping[str, Sequence[int]],
        copies: Sequence[Sequence[str]],
        class_copies: Mapping[str, str],
        steps: Sequence[Sequence[float]],
    ) -> None:
        super().__init__()
        self.agreement = {name: (int(a), int(b)) for name, (a, b) in agreement.items()}
        self.copies = [[*map(str, group)] for group in copies]
        self.class_copies = {name: str(label) for name, label in class_copies.items()}
        self.steps = [(float(least), int(count), int(wrong)) for least, count, wrong in steps]
        counts = [*self.agreement.values(), *((wrong, count) for _, count, wrong in self.steps)]
        if not all(0 <= part <= whole > 0 for part, whole in counts):
            raise SyllogError("its held-out counts are impossible")

    def __repr__(self) -> str:
        lines = [
            f"{name!r} matches its labels on {right:,} of {count:,} held-out images."
            for name, (right, count) in self.agreement.items()
        ]
        if self.steps:
            lines.insert(
                0, f"Held-out accuracy {self.accuracy:.1%} on {self.steps[-1][1]:,} images."
            )
        lines += [f"{' and '.join(map(repr, group))} are near copies." for group in self.copies]
        lines += [
            f"{name!r} is a near copy of the class {label!r}."
            for name, label in self.class_copies.items()
        ]
        return "\n".join(lines) or "Nothing was measured on held-out images."

    @property
    def accuracy(self) -> float | None:
        """The share of the held-out images that got the right class, if that was measured."""
        return 1 - self.steps[-1][2] / self.steps[-1][1] if self.steps else None

    def least_probability(self, error_rate: float) -> float:
        """The lowest top probability at which to answer, so as to err at this rate at most.

        One more mistake is counted than was seen. Otherwise the cut would stop just short of a
        mistake, where the held-out images flatter the model most, and a handful of them could
        promise any rate.

        Parameters
        ----------
        error_rate : float
            The share of the answers that may be wrong.
        """
        rates = {least: (wrong + 1) / (count + 1) for least, count, wrong in self.steps}
        if enough := [least for least, rate in rates.items() if rate <= error_rate]:
            return min(enough)
        raise SyllogError(
            f"the {self.steps[-1][1]:,} held-out images support no error rate below "
            f"{np.ceil(1000 * min(rates.values())) / 10:g}%; allow that, or train on more images"
        )

    def about(self, names: Sequence[str]) -> "Findings":
        """The findings on these predicates alone.

        Parameters
        ----------
        names : sequence of str
            The predicates to keep.
        """
        groups = ([name for name in group if name in names] for group in self.copies)
        return Findings(
            {name: self.agreement[name] for name in names if name in self.agreement},
            [group for group in groups if len(group) > 1],
            {name: self.class_copies[name] for name in names if name in self.class_copies},
            self.steps,
        )

    def without_steps(self) -> "Findings":
        """What still holds under other rules: the predicates are the same, and the mistakes not."""
        return Findings(self.agreement, self.copies, self.class_copies, [])


def error_steps(confidence: Floats, wrong: NDArray[np.bool_]) -> list[tuple[float, int, int]]:
    """`Findings.steps`, from each held-out image's top probability and whether it was a mistake.

    Only the steps just above a mistake, and the last, are kept: a cut is best at one of those.
    """
    levels, level = np.unique(-confidence, return_inverse=True)
    counts, mistakes = np.bincount(level).cumsum(), np.bincount(level, wrong).cumsum()
    kept = np.flatnonzero(np.diff(mistakes, append=np.inf))
    return [(-float(levels[at]), int(counts[at]), int(mistakes[at])) for at in kept]


def label_agreement(
    names: Sequence[str], truths: Floats, targets: Floats
) -> dict[str, tuple[int, int]]:
    """`Findings.agreement`. Both arrays are (images, predicates), and NaN is no label."""
    known = ~np.isnan(targets) & (targets != 0.5)
    matched = known & ((truths > 0.5) == (targets > 0.5))
    counts = zip(names, matched.sum(0).tolist(), known.sum(0).tolist(), strict=True)
    return {name: (right, count) for name, right, count in counts if count}


def unlearned(names: Sequence[str], truths: Floats, targets: Floats) -> list[str]:
    """The predicates that often miss their labels. The arrays are as for `label_agreement`.

    Images that show a concept weigh as much as those that do not. Otherwise a rare concept would
    pass by being false everywhere.
    """
    says_yes = truths > 0.5
    misses = sum(
        (labelled & wrong).sum(0) / np.maximum(labelled.sum(0), 1)
        for labelled, wrong in ((targets > 0.5, ~says_yes), (targets < 0.5, says_yes))
    )
    return [names[at] for at in np.flatnonzero(misses / 2 > _MOST_MISSED).tolist()]


def find_copies(
    names: Sequence[str], classes: Sequence[str], *views: tuple[Floats, NDArray[np.integer]]
) -> tuple[list[list[str]], dict[str, str]]:
    """`Findings.copies` and `Findings.class_copies`.

    A view is the truths of the predicates in some images, NaN where unknown, and the number of each
    image's class, or -1. One view is enough to make a copy: what a model says shows what it did
    learn, and its labels show what it could not have.
    """
    count = len(names)
    alike = np.zeros((count, count + len(classes)))
    for truths, labels in views:
        members = np.where(labels[:, None] < 0, np.nan, labels[:, None] == np.arange(len(classes)))
        alike = np.fmax(alike, _correlations(truths, np.hstack([truths, members])))
    _, group_of = connected_components(alike[:, :count] >= COPY_CORRELATION)
    groups = [
        [names[at] for at in np.flatnonzero(group_of == g).tolist()] for g in np.unique(group_of)
    ]
    return [group for group in groups if len(group) > 1], {
        name: classes[int(row.argmax())]
        for name, row in zip(names, alike[:, count:], strict=True)
        if row.max() >= COPY_CORRELATION
    }


def _correlations(first: Floats, second: Floats) -> Floats:
    """The correlation of each column of `first` with each of `second`, where both are known."""
    has_x, has_y = (np.isfinite(part).astype(float) for part in (first, second))
    x, y = (np.nan_to_num(part.astype(float)) for part in (first, second))
    count, sum_x, sum_y = has_x.T @ has_y, x.T @ has_y, has_x.T @ y
    spread_x, spread_y = count * (x.T**2 @ has_y) - sum_x**2, count * (has_x.T @ y**2) - sum_y**2
    usable = (count >= _FEWEST_COMPARED) & (np.minimum(spread_x, spread_y) > 1e-8 * count**2)
    scale = np.sqrt(np.where(usable, spread_x * spread_y, np.inf))
    return (count * (x.T @ y) - sum_x * sum_y) / scale
