"""The one kind of file that holds tensors: safetensors, with a format, JSON and a checksum."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from syllog.atomic import atomic_path
from syllog.errors import SyllogError

MAX_FILE_BYTES = 2**30
VERSIONS = {"network": 1, "estimator": 1, "inducer": 1, "checkpoint": 1}

_TOO_LARGE = f"a file of weights holds at most {MAX_FILE_BYTES // 2**20:,} MiB"
# What JSON, a constructor or torch raises when it is given values of the wrong type or size.
_MISFITS = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


def write_tensors(
    path: str | os.PathLike[str], kind: str, tensors: Mapping[str, Tensor], contents: str
) -> None:
    """Write the tensors and the JSON `contents`. If that fails, an older file stays whole."""
    tensors = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    metadata = {"format": _format(kind), "contents": contents}
    data = save(tensors, metadata | {"checksum": digest(tensors, contents)})
    if len(data) > MAX_FILE_BYTES:
        raise SyllogError(f"cannot write {path}: {_TOO_LARGE}; make the model smaller")
    with atomic_path(path) as scratch:
        scratch.write_bytes(data)


def read_tensors(path: str | os.PathLike[str], kind: str) -> tuple[dict[str, Tensor], str]:
    """The tensors and the JSON that `write_tensors` wrote for this `kind` of file.

    The JSON is not checked here, so interpret it within `blaming(path)`.
    """
    if not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises for some names
        raise SyllogError(f"cannot read {path}: there is no such file")
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise SyllogError(f"cannot read {path}: {_TOO_LARGE}")
    try:
        with safe_open(path, framework="pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            _check_format(path, metadata.get("format", ""), kind)
            with blaming(path):
                tensors = {name: file.get_tensor(name).clone() for name in names}
                if metadata["checksum"] != digest(tensors, metadata["contents"]):
                    raise SyllogError("its checksum differs")
                if any(tensor.is_complex() for tensor in tensors.values()):
                    raise SyllogError("it holds complex numbers")
    except (OSError, SafetensorError) as error:
        raise SyllogError(f"cannot read {path} ({first_line(error)}): give another file") from error
    return tensors, metadata["contents"]


@contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report any error of a wrong type, size or value in the block as damage to this file."""
    try:
        yield
    except _MISFITS as error:
        cause = f" ({first_line(error)})" if isinstance(error, SyllogError) else ""
        raise SyllogError(f"{path} is damaged{cause}: copy it or make it again") from error


def assign_weights(module: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Check these weights, and make them the module's, which may be on the meta device."""
    floats = {tensor.dtype for tensor in tensors.values() if tensor.is_floating_point()}
    for name, own in module.state_dict().items():
        given = tensors[name]
        is_cast = own.is_floating_point() and floats == {given.dtype}  # as by `module.double()`
        if given.dtype != own.dtype and not is_cast:
            raise SyllogError(f"{name} has the type {given.dtype}")
        if not name.endswith("landmarks") and not given.isfinite().all():  # NaN pads those
            raise SyllogError(f"{name} is NaN or infinite")
    module.load_state_dict(tensors, assign=True)


def digest(tensors: Mapping[str, Tensor], text: str = "") -> str:
    """A hash of the text, and of the names, types, shapes and values of tensors on the CPU."""
    found = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        found.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            found.update(tensor.contiguous().view(-1).view(torch.uint8).numpy().data)
    return found.hexdigest()[:16]


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]


def _format(kind: str) -> str:
    return f"syllog {kind} {VERSIONS[kind]}"


def _check_format(path: str | os.PathLike[str], found: str, kind: str) -> None:
    if found == _format(kind):
        return
    if found.startswith(f"syllog {kind} "):
        raise SyllogError(f"{path} has the later format {found[:40]!r}: upgrade syllog to read it")
    holds = f"has the format {found[:40]!r}" if found.startswith("syllog ") else "is not syllog's"
    raise SyllogError(f"{path} {holds}: give a saved {kind}")
