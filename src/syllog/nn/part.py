"""Modules that save as safetensors, with their constructor's arguments as JSON."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from importlib import import_module
from typing import Any, Self

import torch
from torch import Tensor, nn

from syllog.errors import SyllogError, require_counts
from syllog.rules import RuleSet
from syllog.training import assign_weights, blaming, read_tensors, write_tensors

# Adam moves all parameters at about one speed, but a selection's logits have far to go before one
# fact stands out of hundreds. They are stored divided by this, so that they move this much faster.
PACE = 10.0
MAX_LAYERS = 64
# The most parts that one saved file may ask for.
MAX_PARTS = 1_000
# The most conditions in a rule set that becomes a torch module.
MAX_CONDITIONS = 50_000
MAX_SCORE_WEIGHTS = 10_000_000

_KINDS: dict[str, type["Part"]] = {}
_READERS: dict[str, Callable[[str], Any]] = {
    "@rules": RuleSet.parse,
    "@date": date.fromisoformat,
    "@time": datetime.fromisoformat,
}


class Part(nn.Module):
    """A module that remembers its constructor's arguments, so that it saves without pickle.

    A subclass needs no code for that. Its constructor must take JSON values, arrays, rule sets or
    other parts, and all its tensors must be parameters or persistent buffers. A file names each
    part's class, so a class of your own must be imported before `load`.
    """

    _made_with: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        part = super().__new__(cls)
        vars(part)["_made_with"] = (args, kwargs)
        return part

    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = cls

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights and the constructor's arguments as safetensors.

        Parameters
        ----------
        path
            The file to write. If writing fails, an older file there stays whole.
        """
        save_part(path, "network", self)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a module that `save` wrote. It comes on the CPU, in evaluation mode.

        Parameters
        ----------
        path
            The file. It must hold a module of this class or of a subclass.
        """
        part, _ = load_part(path, "network")
        if not isinstance(part, cls):
            raise wrong_class(path, type(part).__name__, cls)
        return part

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and named arguments that make this module again."""
        return self._made_with

    def _try_out(self) -> Tensor:
        """Outputs for a blank input, which show whether the parts of a loaded module fit."""
        return torch.zeros(())


def save_part(path: str | os.PathLike[str], kind: str, part: Part, extra: Any = None) -> None:
    """Write a part, and beside it any `extra` values that a constructor could take."""
    tensors = {name: tensor.cpu() for name, tensor in part.state_dict().items()}
    contents = json.dumps({"part": part, "extra": extra}, default=_to_json)
    try:
        _assemble(contents, tensors)
    except SyllogError as error:
        raise SyllogError(f"cannot save {path}, since it would not load: {error}") from error
    except (KeyError, RuntimeError) as error:
        raise SyllogError(
            f"cannot save {path}: the module's parts have changed since it was made; "
            "make a new one from them"
        ) from error
    write_tensors(path, kind, tensors, contents)


def load_part(path: str | os.PathLike[str], kind: str) -> tuple[Part, Any]:
    """The part and the extra values that `save_part` wrote."""
    tensors, contents = read_tensors(path, kind)
    with blaming(path), torch.no_grad():
        part, extra = _assemble(contents, tensors)
        if not part.eval()._try_out().isfinite().all():
            raise SyllogError("its outputs are NaN or infinite")
    return part, extra


def wrong_class(path: str | os.PathLike[str], found: str, wanted: type) -> SyllogError:
    return SyllogError(f"{path} holds a {found}, not a {wanted.__name__}: use {found}.load")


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


def require_trainable(rules: RuleSet) -> None:
    """Refuse a rule set too large to be a module, in which each condition takes kilobytes."""
    n_weights = len(rules.score_rules) * len(rules.classes or [None])
    if rules.n_conditions > MAX_CONDITIONS or n_weights > MAX_SCORE_WEIGHTS:
        raise SyllogError(
            f"a torch module takes at most {MAX_CONDITIONS:,} conditions, and "
            f"{MAX_SCORE_WEIGHTS:,} score rules times classes; split the rule set"
        )


def _to_json(value: Any) -> Any:
    if isinstance(value, Part):
        args, kwargs = value._arguments()
        return {"@part": type(value).__name__, "args": args, "kwargs": kwargs}
    if isinstance(value, RuleSet):
        return {"@rules": str(value)}
    if isinstance(value, date):
        return {"@time" if isinstance(value, datetime) else "@date": value.isoformat()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    raise SyllogError(
        f"cannot save a module made from a {type(value).__name__}: "
        "build it from syllog.nn parts, lists and plain values"
    )


def _class_named(name: str) -> type[Part]:
    """A class is registered when it is defined, and `syllog.nn` defines each on first use."""
    if name not in _KINDS and not (hasattr(import_module("syllog.nn"), name) and name in _KINDS):
        raise SyllogError(f"its class {name!r} is unknown, or is not imported")
    return _KINDS[name]


def _assemble(contents: str, tensors: Mapping[str, Tensor]) -> tuple[Part, Any]:
    """Make the parts that the JSON describes, and give them the tensors.

    They are made on the meta device, which draws no random numbers and allocates no weights. Their
    names and lists do take memory, so it stops once they need more weights than the file has.
    """
    parts: list[Part] = []
    wanted: dict[Tensor, int] = {}
    available = sum(tensor.numel() for tensor in tensors.values())

    def revive(value: dict[str, Any]) -> Any:
        if "@part" not in value:
            return next((read(value[key]) for key, read in _READERS.items() if key in value), value)
        require_counts(MAX_PARTS, parts=len(parts) + 1)
        parts.append(_class_named(value["@part"])(*value["args"], **value["kwargs"]))
        wanted.update((t, t.numel()) for t in parts[-1].state_dict(keep_vars=True).values())
        if sum(wanted.values()) > available:
            raise SyllogError("its configuration needs more weights than it has")
        return parts[-1]

    with torch.device("meta"):
        found = json.loads(contents, object_hook=revive)
    assign_weights(found["part"], tensors)
    return found["part"], found["extra"]
