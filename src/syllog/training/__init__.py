"""The one training loop, with its checkpoints and its support for several processes."""

import lazy_loader

from syllog.errors import require_extra

require_extra("neural", "Training a network")

# The names stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
