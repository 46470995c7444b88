"""Labels for predicates: of single images, and of whole classes."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import torch
from torch import Tensor

from syllog.errors import SyllogError, did_you_mean
from syllog.files import read_cells
from syllog.rules import RuleSet, evidence_rows, read_truth
from syllog.vision.images import Images
from syllog.vision.model import predicates_to_ground

Concepts = Mapping[str, Mapping[str, Any]]


def read_concepts(path: str | os.PathLike[str], rules: RuleSet | None = None) -> Concepts:
    """Read labels for predicates.

    Parameters
    ----------
    path : path
        A table whose first column names an image or a class, and whose others are predicates.
    rules : RuleSet, optional
        With these, only the predicates that they read are taken, and a near miss is an error.

    Returns
    -------
    mapping of str to mapping of str to truth
        For each image or class, its labels by predicate.
    """
    names = read_cells(path).names[1:] if rules is None else predicates_to_ground(rules)
    if not names:
        raise SyllogError(f"{path} has one column; add a column for each concept")
    cells, rows = evidence_rows(path, names, {}, keyed=True)
    keys = [str(key).strip() for key in cells.table[0].to_pylist()]
    for key, count in Counter(keys).most_common(1):
        if count > 1:
            raise SyllogError(f"{path} has {count} rows for {key!r}; keep one")
    return dict(zip(keys, rows, strict=True))


def image_targets(concepts: Concepts, images: Images, names: Sequence[str]) -> Tensor:
    """(images, predicates), NaN where there is no label.

    An image goes by its path or, if that tells it apart, by its file name, in any letter case and
    with or without the suffix.
    """
    known: dict[str, set[int]] = defaultdict(set)
    for row, name in enumerate(images.names if concepts else ()):
        path = PurePosixPath(_folded(name))
        for alias in (str(path), path.name, path.stem, str(path.parent / path.stem)):
            known[alias].add(row)
    rows = {name: row for row, name in enumerate(images.names)}
    for key in concepts.keys() - rows.keys():
        if len(found := sorted(known.get(_folded(key), ()))) > 1:
            raise SyllogError(
                f"the concepts name the image {key!r}, and there are {len(found)}; "
                f"give its path, such as {images.names[found[0]]!r}"
            )
        if found:
            rows[key] = found[0]
    return _targets(concepts, rows, len(images), names, "image")


def class_targets(concepts: Concepts, classes: Sequence[str], names: Sequence[str]) -> Tensor:
    """(classes + 1, predicates). The last row, for images with no class, is NaN."""
    rows = {name: row for row, name in enumerate(classes)}
    return _targets(concepts, rows, len(classes) + 1, names, "class")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def _targets(
    concepts: Concepts, rows: Mapping[str, int], count: int, names: Sequence[str], what: str
) -> Tensor:
    targets = [[torch.nan] * len(names) for _ in range(count)]
    places = {name: place for place, name in enumerate(names)}
    keys: dict[int, str] = {}
    for key, truths in concepts.items():
        if key not in rows:
            hint = did_you_mean(key, rows) or "; correct it or delete its row"
            raise SyllogError(f"the concepts name the {what} {key!r}, and there is none{hint}")
        if (other := keys.setdefault(rows[key], key)) != key:
            raise SyllogError(f"the concepts name one {what} as {other!r} and {key!r}; keep one")
        for name, value in truths.items():
            if name not in places:
                raise SyllogError(f"{name!r} is no input of the rules{did_you_mean(name, names)}")
            try:
                bounds = read_truth(name, value)
            except SyllogError as error:
                raise SyllogError(f"for the {what} {key!r}, {error}") from None
            if bounds:
                targets[rows[key]][places[name]] = sum(bounds) / 2
    return torch.tensor(targets)
