"""Models as programs that run without syllog."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from syllog.export.numpy_network import (
    export_numpy_inference,
    load_numpy_module,
    validate_numpy_vs_torch,
)

if TYPE_CHECKING:
    from syllog.export.onnx import onnx_inputs as onnx_inputs
    from syllog.export.onnx import to_onnx as to_onnx
    from syllog.export.python import to_python as to_python
    from syllog.export.sql import to_spark as to_spark
    from syllog.export.sql import to_sql as to_sql

# Each target's library loads on first use.
_HOMES = {
    "onnx_inputs": "onnx",
    "to_onnx": "onnx",
    "to_python": "python",
    "to_spark": "sql",
    "to_sql": "sql",
}

__all__ = ["export_numpy_inference", "load_numpy_module", "validate_numpy_vs_torch", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
