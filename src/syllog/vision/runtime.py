"""The number type in which a backbone runs, and the random state in which it is made."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it, and float32 where it would be emulated."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the weights that the block draws, and leave the caller's random state as it was."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield
