"""How commands print. Comments follow the rules, so that standard output is a model file too."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def tell(note: object) -> None:
    """Print a line that is no part of the result."""
    print(f"syllog: {note}", file=sys.stderr)


def show_rules(rules: Any, saved_to: Path | None) -> None:
    if saved_to:
        tell(f"saved {len(rules)} rules to {saved_to}")
    print(rules, flush=True)


def show_comments(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"# {line}".rstrip())
