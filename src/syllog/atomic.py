"""Writing a file so that it is either whole or untouched."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from syllog.errors import SyllogError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds.

    A link is written through, and a file that is replaced keeps its permissions.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise SyllogError(f"cannot write {path}: it is not a regular file; give a file name")
    scratch = target.with_name(f".{uuid.uuid4().hex}{''.join(target.suffixes[-2:])}")
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise SyllogError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def refuse_overwriting(output: Path | None, *inputs: Path) -> None:
    """Stop a command whose output would replace something that it reads."""
    if (
        output
        and output.exists()
        and any(path.exists() and output.samefile(path) for path in inputs)
    ):
        raise SyllogError(f"{output} is an input of this command; give the output another name")
