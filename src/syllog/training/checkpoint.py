"""The whole state of a training run, in one safetensors file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer

from syllog.errors import SyllogError
from syllog.training.history import History
from syllog.training.tensor_file import blaming, read_tensors, write_tensors


@dataclass
class RunState:
    """Everything that changes during training.

    Optimizers must keep their state in tensors, of their parameters' shapes but for `step`.
    """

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
            f"{group}/{name}": tensor
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        contents = json.dumps({"settings": settings, "history": asdict(self.history)})
        write_tensors(path, "checkpoint", tensors, contents)

    def restore(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Continue from `path`, which a run with the same `settings` must have written."""
        tensors, text = read_tensors(path, "checkpoint")
        with blaming(path):
            contents = json.loads(text)
            saved = {**contents["settings"]}
        _check_same_run(path, saved, json.loads(json.dumps(settings)))
        with blaming(path):
            self.history = History.from_json(contents["history"])
            self.best_weights = _under("best/", tensors)
            latest = _under("model/", tensors)
            for weights in (self.best_weights or latest, latest):  # so that a misfit shows now
                self.model.load_state_dict(weights)
                if not all(p.isfinite().all() for p in self.model.parameters()):
                    raise SyllogError("a weight is NaN or infinite")
            for number, optimizer in enumerate(self.optimizers):
                _restore_optimizer(optimizer, _under(f"optimizer/{number}/", tensors))


def _restore_optimizer(optimizer: Optimizer, tensors: Mapping[str, Tensor]) -> None:
    parameters = [p for group in optimizer.param_groups for p in group["params"]]
    state: dict[int, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        number, name = key.split("/")
        # A fused optimizer checks no shape, and would write past the tensor's end.
        if tensor.shape != (() if name == "step" else parameters[int(number)].shape):
            raise SyllogError(f"the optimizer's {name} has the wrong shape")
        state.setdefault(int(number), {})[name] = tensor
    if len(set(map(frozenset, state.values()))) > 1:
        raise SyllogError("a part of the optimizer's state is missing")
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


def _check_same_run(path: Path, saved: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    for name in sorted({*saved, *given}):
        if saved.get(name) != given.get(name):
            raise SyllogError(
                f"{path} is from a run with {name} = {saved.get(name)}, not {given.get(name)}: "
                "repeat that run's settings, or delete the file to start again"
            )
