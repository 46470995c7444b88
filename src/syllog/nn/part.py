"""Modules that save as safetensors, with their constructor's arguments as JSON."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import save
from torch import nn

from syllog.atomic import atomic_path
from syllog.errors import SyllogError
from syllog.rules import RuleSet
from syllog.training.checkpoint import read_tensors

FORMAT = "syllog network 1"
# Adam moves all parameters at about one speed, but a selection's logits have far to go before one
# fact stands out of hundreds. They are stored divided by this, so that they move this much faster.
PACE = 10.0
MAX_COUNT = 1_000_000  # of columns, facts or rules in one part

_KINDS: dict[str, type["Part"]] = {}


class Part(nn.Module):
    """A module that remembers how it was made, so that it saves and loads without pickle.

    A subclass needs no code for that. Its constructor must take JSON values, arrays, rule sets or
    other parts, and all its tensors must be parameters or persistent buffers.
    """

    _made_with: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        part = super().__new__(cls)
        vars(part)["_made_with"] = (args, kwargs)
        return part

    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = cls

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights and the configuration. If that fails, an older file stays whole."""
        tensors = {name: t.cpu().contiguous() for name, t in self.state_dict().items()}
        metadata = {"format": FORMAT, "part": json.dumps(self, default=_to_json)}
        with atomic_path(path) as scratch:
            scratch.write_bytes(save(tensors, metadata))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The module that `save` wrote, on the CPU and in evaluation mode."""
        tensors, metadata = read_tensors(Path(path), FORMAT)
        try:
            with torch.device("meta"):  # draws no random numbers, and allocates nothing
                part = json.loads(metadata["part"], object_hook=_from_json)
            part.load_state_dict(tensors, assign=True)
        except (AttributeError, LookupError, TypeError, ValueError, RuntimeError) as error:
            raise SyllogError(
                f"{path} is damaged, or holds a module whose class is not imported: save it again"
            ) from error
        if not isinstance(part, cls):
            kind = type(part).__name__
            raise SyllogError(f"{path} holds a {kind}, not a {cls.__name__}: use {kind}.load")
        return part.eval()


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode for a while, without gradients."""
    was_training = module.training
    try:
        if was_training:  # switching modes visits every part, which a single row would notice
            module.eval()
        with torch.no_grad():
            yield
    finally:
        if was_training:
            module.train()


def require_counts(**counts: object) -> None:
    """Refuse any size that is not a whole number from 1 to `MAX_COUNT`."""
    for name, count in counts.items():
        if not isinstance(count, Integral) or not 1 <= int(count) <= MAX_COUNT:
            raise SyllogError(
                f"{name} must be a whole number from 1 to {MAX_COUNT:,}, not {count!r}"
            )


def _to_json(value: Any) -> Any:
    if isinstance(value, Part):
        args, kwargs = value._made_with
        return {"@part": type(value).__name__, "args": args, "kwargs": kwargs}
    if isinstance(value, RuleSet):
        return {"@rules": str(value)}
    if hasattr(value, "tolist"):
        return value.tolist()
    raise SyllogError(
        f"cannot save a module made from a {type(value).__name__}: "
        "build it from syllog.nn parts, lists and plain values"
    )


def _from_json(value: dict[str, Any]) -> Any:
    if "@part" in value:
        return _KINDS[value["@part"]](*value["args"], **value["kwargs"])
    return RuleSet.parse(value["@rules"]) if "@rules" in value else value
