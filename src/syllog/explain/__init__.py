"""Explanations that are recomputations, for rule sets and networks alike."""

import lazy_loader

# The names stand in __init__.pyi. Each loads on first use, with only the libraries that it needs.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    # `Difference` is documented under this package, but lives with the code that compares models.
    if name == "Difference":
        from syllog.review import Difference

        return Difference
    return _load(name)
