"""An inducer's weights as a safetensors file, with its architecture as JSON."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from syllog.atomic import atomic_path
from syllog.errors import SyllogError
from syllog.induce.network import Architecture, Inducer
from syllog.training.checkpoint import read_tensors

FORMAT = "syllog inducer 1"
SHIPPED = Path(__file__).with_name("inducer.safetensors")


def save_inducer(inducer: Inducer, path: Path, recipe: Mapping[str, Any]) -> None:
    """Write the weights, with the `recipe` that made them."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in inducer.state_dict().items()}
    metadata = {
        "format": FORMAT,
        "architecture": json.dumps(asdict(inducer.architecture)),
        "recipe": json.dumps(recipe),
    }
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(tensors, metadata))


def load_inducer(path: Path = SHIPPED) -> Inducer:
    """The frozen inducer in `path`, on the CPU."""
    tensors, metadata = read_tensors(path, FORMAT)
    try:
        with torch.device("meta"):  # draws no random numbers, and allocates nothing
            inducer = Inducer(Architecture(**json.loads(metadata["architecture"])))
        inducer.load_state_dict(tensors, assign=True)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise SyllogError(f"{path} is damaged: make it again with `syllog pretrain`") from error
    return inducer.requires_grad_(False).eval()
