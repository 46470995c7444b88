"""The rule language: formulas, statements, their text, and `RuleSet`, which evaluates them."""

import lazy_loader

# The names stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
