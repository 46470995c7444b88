"""Models as programs that run without syllog."""

from syllog.export.numpy_network import (
    export_numpy_inference,
    load_numpy_module,
    validate_numpy_vs_torch,
)

__all__ = ["export_numpy_inference", "load_numpy_module", "validate_numpy_vs_torch"]
