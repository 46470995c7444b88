"""Zero-shot rule induction: a pretrained network that writes a DNF in one pass."""

from importlib.util import find_spec

from syllog.errors import MissingExtraError

if not all(map(find_spec, ("torch", "safetensors"))):
    raise MissingExtraError("Zero-shot induction", "neural")
