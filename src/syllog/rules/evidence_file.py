"""Evidence from a table in a file. Importing this module loads pandas."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from syllog.errors import SyllogError, SyllogWarning, did_you_mean
from syllog.rules.domains import Domain
from syllog.tables import Column
from syllog.tables.read import Cells, read_cells


def evidence_rows(
    path: str | os.PathLike[str],
    names: Sequence[str],
    domains: Mapping[str, Domain],
    *,
    keyed: bool = False,
    ignored: Collection[str] = (),
    **reading: Any,
) -> tuple[Cells, list[dict[str, Any]]]:
    """The file's cells, and each row's values for `names`. If `keyed`, a first column names it.

    A column that is spelled nearly like an absent name is an error, and any other a warning.
    """
    typed = {name: domain.column for name, domain in domains.items() if domain.typed}
    cells = read_cells(path, [typed.get(n, Column(n, "category")) for n in names], **reading)
    frame = cells.to_frame().iloc[:, int(keyed) :].drop(columns=list(ignored), errors="ignore")
    others = [name for name in frame if name not in names]
    for name in others:
        if hint := did_you_mean(name, [absent for absent in names if absent not in frame]):
            raise SyllogError(f"{path}: the rules have no predicate {name!r}{hint}")
    if len(others) == len(frame.columns):
        raise SyllogError(f"{path} has no column that the rules use; add some of {names[:5]}")
    if others:
        message = f"{path}: the rules do not use {', '.join(map(repr, others))}"
        warnings.warn(message, SyllogWarning, stacklevel=2)
    frame = frame.drop(columns=others)
    return cells, frame.astype(object).where(frame.notna(), None).to_dict("records")
