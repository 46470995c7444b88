from .numpy_network import export_numpy_inference as export_numpy_inference
from .numpy_network import load_numpy_module as load_numpy_module
from .numpy_network import validate_numpy_vs_torch as validate_numpy_vs_torch
from .onnx import onnx_inputs as onnx_inputs
from .onnx import to_onnx as to_onnx
from .python import to_python as to_python
from .sql import to_spark as to_spark
from .sql import to_sql as to_sql
