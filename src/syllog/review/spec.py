"""A spec file: the options of a fit in TOML, with the wording of reasons. And the way back."""

import csv
import io
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from syllog.errors import SyllogError, unreadable
from syllog.files import decode_text
from syllog.review.fit_options import FitOptions

_FLAGS = {"network": "model"}  # The one field of `FitOptions` that its option is not named after.


def read_spec(path: Path) -> dict[str, Any]:
    """The file's keys and values. A dash in a key counts as an underscore."""
    try:
        spec = tomllib.loads(decode_text(path.read_bytes()).removeprefix("\ufeff"))
    except OSError as error:
        raise unreadable(path, error) from error
    except (tomllib.TOMLDecodeError, SyllogError) as error:
        raise SyllogError(f"{path} is not valid TOML: {error}") from None
    return {key.replace("-", "_"): value for key, value in spec.items()}


def as_entries(value: Any) -> list[str]:
    """What a repeatable option would be given. A table becomes entries such as `grade=A,B,C`."""
    if not isinstance(value, Mapping):
        return [*map(as_text, value if isinstance(value, list) else [value])]
    entries = []
    for name, own in value.items():
        line = io.StringIO()
        csv.writer(line).writerow(as_entries(own))
        entries.append(f"{name}={line.getvalue().removesuffix(csv.excel.lineterminator)}")
    return entries


def as_text(value: Any) -> str:
    """One value as it would be typed."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def command_for(options: FitOptions) -> str:
    """The command that repeats a fit. Files go by their names, which tell nothing of a machine."""
    command = "fit" if options.alerts is None else "alerts"
    lines = [f"syllog {command} {shlex.quote(options.data.name)}"]
    in_spec = read_spec(options.spec) if options.spec else {}
    for part in fields(options):
        value = getattr(options, part.name)
        # A default that was typed over the spec's value has to be typed again.
        may_override = part.name in in_spec and value is not False
        default = part.default if part.default is not MISSING else None
        if part.name in ("reading", "alerts"):
            lines += [line for name, own in (value or {}).items() for line in _flags(name, own)]
        elif part.name != "data" and (value != default or may_override):
            lines += _flags(_FLAGS.get(part.name, part.name), value)
    return " \\\n    ".join(lines)


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
    elif value is not None:
        for own in value if isinstance(value, list | tuple) else [value]:
            yield f"--{flag} {shlex.quote(own.name if isinstance(own, Path) else str(own))}"
