"""Where training runs: the device, and the processes that torchrun started."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

import torch
import torch.distributed as dist
from torch import Tensor

from syllog.errors import SyllogError


@dataclass(frozen=True)
class Team:
    """This process's place among those that train one model. Rank 0 leads, and writes files."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its mean over the processes, in one exchange."""
        if self.size == 1:
            return
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors]) / self.size
        dist.all_reduce(flat)
        parts = flat.split([tensor.numel() for tensor in tensors])
        for tensor, part in zip(tensors, parts, strict=True):
            tensor.copy_(part.view_as(tensor))

    def follow_leader(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by the leader's."""
        if self.size > 1:
            for tensor in tensors:
                dist.broadcast(tensor, src=0)


ALONE = Team()


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The device called `name`; "auto" is CUDA if there is any. Under torchrun, a GPU a process."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not (known := re.fullmatch(r"cpu|cuda(?::([0-9]+))?", str(name))):
        raise SyllogError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    if known[0] == "cpu":
        return torch.device("cpu")
    index = int(known[1] or os.environ.get("LOCAL_RANK", 0))
    if index >= torch.cuda.device_count():
        raise SyllogError(f"torch finds no CUDA device {index} here: use the device cpu")
    return torch.device("cuda", index)


@contextmanager
def join_team(device: torch.device) -> Iterator[Team]:
    """Join the processes that torchrun started; without torchrun, work alone."""
    if not dist.is_available() or not dist.is_torchelastic_launched():
        yield ALONE
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # An optimizer imports this, and its default arguments then hold on to any group that exists.
    # The group's threads would outlive it, and could abort the process as it exits.
    import_module("torch.distributed.nn")
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()
