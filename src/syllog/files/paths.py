"""The files behind a path, and their bytes, with a cap on what a packed file may unpack to."""

import gzip
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Literal, cast
from urllib.parse import unquote

from syllog.errors import SyllogError
from syllog.files.size_limits import check_unpacked

_BLOCK_BYTES = 2**20
# These keep the files of deleted or unfinished rows, and only their log says which files count.
_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json*": "an Iceberg table",
    "_spark_metadata": "the output of a Spark stream",
}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the system's errors in reading `path` into ours."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise SyllogError(f"{path} is a damaged or cut-off gzip file; copy it again") from error
    except UnicodeError as error:
        raise SyllogError(f"{path} has bytes that are no text; name its --encoding") from error
    except OSError as error:
        raise SyllogError(f"cannot read {path}: {error.strerror}; give a file's path") from error


@contextmanager
def rereadable(path: str | os.PathLike[str]) -> Iterator[Path]:
    """The path, or for a pipe a temporary copy: a file is read more than once."""
    path = Path(path).expanduser()
    if path.is_file() or path.is_dir():
        yield path
        return
    with TemporaryDirectory() as folder:
        with reading(path), path.open("rb") as pipe, Path(folder, "input").open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield Path(folder, "input")


def find_parts(path: Path) -> list[Path]:
    """A file itself, or the files below a folder in order, with part-2 before part-10.

    Empty files, and the names that Spark hides, are left out.
    """
    if not path.is_dir():
        return [path]
    _refuse_logged(path)
    parts = [
        part
        for part in path.rglob("*")
        if not any(map(_is_hidden, part.relative_to(path).parts))
        if part.is_file() and part.stat().st_size
    ]
    if not parts:
        raise SyllogError(f"the folder {path} has no files to read; give a file or its parts")
    return sorted(parts, key=lambda x: (re.sub(r"\d+", lambda n: n[0].zfill(20), str(x)), x))


def _is_hidden(name: str) -> bool:
    """A folder such as _region=north is a partition, though it starts like _SUCCESS."""
    return (
        name.startswith(".")
        or (name.startswith("_") and "=" not in name)
        or name.endswith("._COPYING_")
    )


def _refuse_logged(folder: Path) -> None:
    """Refuse a folder that is a table with a log, holds one, or is a partition of one."""
    root = folder.resolve()
    while "=" in root.name:
        root = root.parent
    above = [root, root.parent] if root.name == "data" else [root]  # Iceberg's files are in data/.
    for pattern, kind in _LOGS.items():
        if any(chain(folder.rglob(pattern), *(each.glob(pattern) for each in above))):
            raise SyllogError(
                f"{folder} belongs to {kind}, whose files may hold deleted rows; read it with "
                "Spark or DuckDB and give syllog the result, or save that as plain Parquet"
            )


def partition_of(part: Path, folder: Path) -> dict[str, str | None]:
    """The columns that folders such as year=2024 stand for."""
    pairs = (name.split("=", 1) for name in part.relative_to(folder).parts[:-1] if "=" in name)
    absent = ("__HIVE_DEFAULT_PARTITION__", "NULL")
    return {unquote(key): None if value in absent else unquote(value) for key, value in pairs}


def format_of(path: Path) -> Literal["parquet", "workbook", "text"]:
    """The file's format, which is told from its first bytes and not from its name."""
    with reading(path), open_bytes(path) as file:
        start = file.read(1000)
    if start.startswith(b"PAR1") and b"\0" in start:
        return "parquet"
    return "workbook" if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) else "text"


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzip(path) else path.open("rb")


def blocks_of(path: Path) -> Iterator[bytes]:
    """The file's content, unpacked."""
    with reading(path), open_bytes(path) as file:
        size = path.stat().st_size
        while block := file.read(_BLOCK_BYTES):
            check_unpacked(file.tell(), size)
            yield block


def telling_bytes(path: Path) -> bytes:
    """A sample from which to tell the encoding: the first block that is not plain ASCII.

    It ends on a whole character. The rest of the file is read too, which checks its unpacked size.
    """
    sample = b""
    for block, following in pairwise(chain(blocks_of(path), [b""])):
        if not sample and not block.isascii():
            is_wide = b"\0" in block  # UTF-16, whose characters end where blocks do
            sample = block if is_wide else block + following.partition(b"\n")[0]
    return sample
