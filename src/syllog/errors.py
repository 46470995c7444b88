"""The errors and warnings that syllog raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class SyllogError(ValueError):
    """A mistake in what the user gave: one line that names the cause and the fix."""


class MissingExtraError(SyllogError, ImportError):
    """A feature needs packages that the base install leaves out."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra: "
            f'run pip install ".[{extra}]" in your copy of syllog'
        )


class SyllogWarning(UserWarning):
    """Something that the user should know about a result that is still valid."""


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """The end of an error message that suggests the nearest known name, or "" if none is near."""
    folded = {str(option).strip().casefold(): option for option in known}
    nearest = get_close_matches(str(name).strip().casefold(), folded, n=1)
    return f"; did you mean {folded[nearest[0]]!r}?" if nearest else ""
