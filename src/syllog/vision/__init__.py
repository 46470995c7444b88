"""Image classifiers whose rules decide: backbones, image data, training and prediction."""

import lazy_loader

from syllog.errors import require_extra

require_extra("vision", "Classifying images")

# The names stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
