"""`--spec`: a file whose keys become the defaults of a command's options."""

from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from syllog import review
from syllog.errors import SyllogError, did_you_mean


def _use_spec(context: typer.Context, path: Path | None) -> Path | None:
    """Each value then passes the same checks as a typed one, and a typed one replaces it."""
    if path is None:
        return None
    known: dict[str, Any] = {
        max(option.opts, key=len).lstrip("-").replace("-", "_"): option
        for option in context.command.params
        if option.name != "spec"
    }
    defaults, hints = {}, get_type_hints(review.FitOptions)
    for key, value in review.read_spec(path).items():
        if key == "reasons":  # The fit reads these itself.
            continue
        if key not in known:
            hint = did_you_mean(key, [*known, "reasons"]) or "; see --help for the options"
            raise SyllogError(f"{path} has the key {key!r}, which is no option{hint}")
        option = known[key]
        if not option.multiple and isinstance(value, list | dict):
            raise SyllogError(f"{path} gives several values for {key!r}; give one")
        given: Any = review.as_entries(value) if option.multiple else review.as_text(value)
        if hints.get(option.name) in (Path, Path | None):
            given = str(path.parent / given)
        defaults[option.name] = given
    context.default_map = defaults
    return path


Spec = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        is_eager=True,
        callback=_use_spec,
        help="A TOML file with any of these options, and the wording of reasons.",
    ),
]
