"""Using bfloat16 only where it is quick."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it, and float32 where it would be emulated."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


class Muon(torch.optim.Muon):
    """torch's Muon, which multiplies in float32 where bfloat16 would be emulated.

    On such a processor, the original's step takes thirty times as long as the gradient does.
    """

    def step(self, closure: Any = None) -> Any:
        if fast_dtype(self.param_groups[0]["params"][0].device) == torch.bfloat16:
            return super().step(closure)
        with _WithoutBfloat16():
            return super().step(closure)


class _WithoutBfloat16(TorchFunctionMode):
    """Within this context, `tensor.bfloat16()` gives a copy in float32."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.bfloat16:
            return args[0].to(torch.float32, copy=True)
        return func(*args, **(kwargs or {}))
