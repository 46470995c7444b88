"""Models as programs that run without syllog."""

import lazy_loader

# The names stand in __init__.pyi. Each loads on first use, with only the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
