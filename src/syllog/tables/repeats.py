"""One warning for a file, where each of its batches gives its own."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from syllog.errors import SyllogWarning, warn

_COUNT = re.compile(r"(?<= )(\d[\d,]*) (rows?(?=$|, and never)|cell\(s\)(?= such as ))")
_EXAMPLE = re.compile(r"such as .*(?=, in | among its )")
_NEXT = re.compile(r"; (?=column ['\"]|no column or rule )")


@contextmanager
def merged_warnings() -> Iterator[None]:
    """Hold back warnings until the block ends. Those that differ only in their count of rows, or
    in their example, become one, with the total."""
    found: dict[str, tuple[str, int]] = {}
    show = warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if category is not SyllogWarning:
            return show(message, category, *where)
        for part in _NEXT.split(str(message)):
            key, count = _EXAMPLE.sub("", _COUNT.sub("", part)), _COUNT.search(part)
            first, total = found.get(key, (part, 0))
            found[key] = first, total + (int(count[1].replace(",", "")) if count else 0)
        return None

    with warnings.catch_warnings(action="always", category=SyllogWarning):
        warnings.showwarning = note  # type: ignore[assignment]
        yield
    for text, total in found.values():
        unit = "cell(s)" if "cell(s) such as" in text else "row" if total == 1 else "rows"
        warn(_COUNT.sub(f"{total:,} {unit}", text))
