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


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Stop a command before its work, if its output has no place or would replace an input."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise SyllogError(f"cannot write {output}: give a file name in a folder that exists")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise SyllogError(f"{output} is an input of this command; give the output another name")
