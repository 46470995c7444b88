"""Labels for predicates: of single images, and of whole classes."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import torch
from torch import Tensor

from syllog.errors import SyllogError, did_you_mean
from syllog.rules import RuleSet
from syllog.rules.evidence import read_truth
from syllog.rules.evidence_file import evidence_rows
from syllog.vision.images import Images
from syllog.vision.model import input_predicates

Concepts = Mapping[str, Mapping[str, Any]]


def read_concepts(path: str | os.PathLike[str], rules: RuleSet) -> Concepts:
    """A table whose first column names an image or a class, and whose others are predicates."""
    names = input_predicates(rules)
    cells, rows = evidence_rows(path, names, {}, keyed=True)
    keys = [str(key).strip() for key in cells.table[0].to_pylist()]
    for key, count in Counter(keys).most_common(1):
        if count > 1:
            raise SyllogError(f"{path} has {count} rows for {key!r}; keep one")
    return dict(zip(keys, rows, strict=True))


def image_targets(concepts: Concepts, images: Images, names: Sequence[str]) -> Tensor:
    """(images, predicates), NaN where there is no label. A unique file name stands for its path."""
    files = [PurePosixPath(name).name for name in images.names]
    counts = Counter(files)
    rows = {file: row for row, file in enumerate(files) if counts[file] == 1}
    rows |= {name: row for row, name in enumerate(images.names)}
    return _targets(
        {k.replace("\\", "/"): v for k, v in concepts.items()}, rows, len(images), names, "image"
    )


def class_targets(concepts: Concepts, classes: Sequence[str], names: Sequence[str]) -> Tensor:
    """(classes + 1, predicates). The last row, for images with no class, is NaN."""
    rows = {name: row for row, name in enumerate(classes)}
    return _targets(concepts, rows, len(classes) + 1, names, "class")


def _targets(
    concepts: Concepts, rows: Mapping[str, int], count: int, names: Sequence[str], what: str
) -> Tensor:
    targets = [[torch.nan] * len(names) for _ in range(count)]
    places = {name: place for place, name in enumerate(names)}
    for key, truths in concepts.items():
        if key not in rows:
            hint = did_you_mean(key, rows) or "; correct it or delete its row"
            raise SyllogError(f"the concepts name the {what} {key!r}, and there is none{hint}")
        for name, value in truths.items():
            if name not in places:
                raise SyllogError(f"{name!r} is no input of the rules{did_you_mean(name, names)}")
            if bounds := read_truth(name, value):
                targets[rows[key]][places[name]] = sum(bounds) / 2
    return torch.tensor(targets)
