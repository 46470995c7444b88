"""The whole state of a training run, in one safetensors file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from syllog.atomic import atomic_path
from syllog.errors import SyllogError
from syllog.training.history import History

FORMAT = "syllog checkpoint 1"


@dataclass
class RunState:
    """Everything that changes during training. Optimizers must keep their state in tensors."""

    model: nn.Module
    optimizers: Sequence[Optimizer]
    history: History = field(default_factory=History)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        groups = {"model": self.model.state_dict(), "best": self.best_weights}
        for number, optimizer in enumerate(self.optimizers):
            for parameter, state in optimizer.state_dict()["state"].items():
                groups[f"optimizer/{number}/{parameter}"] = state
        tensors = {
            f"{group}/{name}": tensor.detach().to("cpu", copy=True).contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        metadata = {
            "format": FORMAT,
            "settings": json.dumps(settings),
            "history": json.dumps(asdict(self.history)),
        }
        with atomic_path(path) as scratch:
            scratch.write_bytes(save(tensors, metadata))

    def restore(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Continue from `path`, which a run with the same `settings` must have written."""
        tensors, metadata = read_tensors(path, FORMAT)
        _check_same_run(path, json.loads(metadata["settings"]), json.loads(json.dumps(settings)))
        self.model.load_state_dict(_under("model/", tensors))
        self.best_weights = _under("best/", tensors)
        self.history = History(**json.loads(metadata["history"]))
        for number, optimizer in enumerate(self.optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, tensor in _under(f"optimizer/{number}/", tensors).items():
                parameter, name = key.split("/")
                state.setdefault(int(parameter), {})[name] = tensor
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def read_tensors(path: Path, file_format: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and metadata of a safetensors file whose "format" entry is `file_format`."""
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != file_format:
                raise SyllogError(f"{path} is not in the format '{file_format}': give another file")
            names = file.keys()
            return {name: file.get_tensor(name).clone() for name in names}, metadata
    except (OSError, SafetensorError) as error:
        raise SyllogError(f"cannot read {path} ({error}): give another file") from error


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


def _check_same_run(path: Path, saved: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    for name in sorted({*saved, *given}):
        if saved.get(name) != given.get(name):
            raise SyllogError(
                f"{path} is from a run with {name} = {saved.get(name)}, not {given.get(name)}: "
                "repeat that run's settings, or delete the file to start again"
            )
