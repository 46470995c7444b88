"""Zero-shot rule induction: a pretrained network that writes a short rule in one pass."""

import lazy_loader

from syllog.errors import require_extra

require_extra("neural", "Zero-shot induction")

# The names stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
