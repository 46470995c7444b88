"""How commands print. Comments follow the rules, so that standard output is a model file too."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import syllog.rules


def tell(note: object) -> None:
    """Print a line that is no part of the result."""
    print(f"syllog: {note}", file=sys.stderr)


def show_rules(rules: Any, saved_to: Path | None) -> None:
    if saved_to:
        # A model of alerts also has the score rule that raises its class, which is no alert.
        count = len(syllog.rules.alerts_of(rules) or rules)
        tell(f"saved {count} rule{'s' * (count != 1)} to {saved_to}")
    lines = str(rules).split("\n")
    if saved_to or sys.stdout.isatty():  # Then this copy is for a reader, and shares are for jobs.
        lines = [line for line in lines if not line.startswith(syllog.rules.SHARE_LINES)]
    print("\n".join(lines), flush=True)


def show_comments(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"# {line}".rstrip())
