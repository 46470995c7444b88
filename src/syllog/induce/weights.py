"""An inducer's weights as a safetensors file, with its architecture as JSON."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from syllog.induce.network import Architecture, Inducer
from syllog.training import assign_weights, blaming, read_tensors, seeded, write_tensors

SHIPPED = Path(__file__).with_name("inducer.safetensors")


def save_inducer(inducer: Inducer, path: Path, recipe: Mapping[str, Any]) -> None:
    """Write the weights, with the `recipe` that made them."""
    contents = json.dumps({"architecture": asdict(inducer.architecture), "recipe": recipe})
    write_tensors(path, "inducer", inducer.state_dict(), contents)


def load_inducer(path: str | os.PathLike[str] = SHIPPED) -> Inducer:
    """The frozen inducer in `path`, on the CPU."""
    tensors, contents = read_tensors(path, "inducer")
    with blaming(path):
        # A file that does not mention the counting slot has none.
        sizes = {"counting": False, **json.loads(contents)["architecture"]}
        with seeded(0):  # any architecture is small, and the meta device takes a second to start
            inducer = Inducer(Architecture(**sizes))
        assign_weights(inducer, tensors)
    return inducer.float().requires_grad_(False).eval()
