"""Judging a model: held-out scores, thresholds, differences, and the figures of a report."""

import lazy_loader

# The names stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
