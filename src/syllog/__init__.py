"""Models that people can read: features -> facts -> rules -> prediction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from syllog.errors import SyllogError as SyllogError
    from syllog.errors import SyllogWarning as SyllogWarning
    from syllog.induce.estimator import ZeroShotRuleClassifier as ZeroShotRuleClassifier
    from syllog.learn.estimators import RuleClassifier as RuleClassifier
    from syllog.learn.estimators import RuleRegressor as RuleRegressor
    from syllog.rules import RuleSet as RuleSet
    from syllog.tables import read_table as read_table

__version__ = "0.1.0"

# Each name loads on first use, so that `import syllog` loads no heavy library.
_HOMES = {
    "RuleClassifier": "syllog.learn.estimators",
    "RuleRegressor": "syllog.learn.estimators",
    "RuleSet": "syllog.rules",
    "SyllogError": "syllog.errors",
    "SyllogWarning": "syllog.errors",
    "ZeroShotRuleClassifier": "syllog.induce.estimator",
    "read_table": "syllog.tables",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'syllog' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
