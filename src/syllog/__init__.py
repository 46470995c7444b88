"""Models that people can read: features -> facts -> rules -> prediction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from syllog.errors import SyllogError as SyllogError
    from syllog.errors import SyllogWarning as SyllogWarning
    from syllog.explain import SoftLogitANDPosthocExplainer as SoftLogitANDPosthocExplainer
    from syllog.explain import choose_threshold as choose_threshold
    from syllog.explain import diff as diff
    from syllog.explain import fit_with_threshold as fit_with_threshold
    from syllog.explain import minimal_sufficient_explanation as minimal_sufficient_explanation
    from syllog.explain import rule_impact_df as rule_impact_df
    from syllog.explain import suggest_rule_counterfactuals as suggest_rule_counterfactuals
    from syllog.induce.estimator import ZeroShotRuleClassifier as ZeroShotRuleClassifier
    from syllog.learn.estimators import RuleClassifier as RuleClassifier
    from syllog.learn.estimators import RuleRegressor as RuleRegressor
    from syllog.nn import HierarchicalMoE as HierarchicalMoE
    from syllog.nn import NousFamilies as NousFamilies
    from syllog.nn import NousNet as NousNet
    from syllog.nn import SegmentMoE as SegmentMoE
    from syllog.nn import SoftLogicInteraction as SoftLogicInteraction
    from syllog.nn import SoftLogitAND as SoftLogitAND
    from syllog.nn.estimators import NeuralRuleClassifier as NeuralRuleClassifier
    from syllog.nn.estimators import NeuralRuleRegressor as NeuralRuleRegressor
    from syllog.report.review import write_report as write_report
    from syllog.report.reviewed_fit import fit_with_report as fit_with_report
    from syllog.rules import RuleSet as RuleSet
    from syllog.tables import read_table as read_table

__version__ = "0.1.0"

# Each name loads on first use, so that `import syllog` loads no heavy library.
_HOMES = {
    "HierarchicalMoE": "syllog.nn",
    "NeuralRuleClassifier": "syllog.nn.estimators",
    "NeuralRuleRegressor": "syllog.nn.estimators",
    "NousFamilies": "syllog.nn",
    "NousNet": "syllog.nn",
    "RuleClassifier": "syllog.learn.estimators",
    "RuleRegressor": "syllog.learn.estimators",
    "RuleSet": "syllog.rules",
    "SegmentMoE": "syllog.nn",
    "SoftLogicInteraction": "syllog.nn",
    "SoftLogitAND": "syllog.nn",
    "SoftLogitANDPosthocExplainer": "syllog.explain",
    "SyllogError": "syllog.errors",
    "SyllogWarning": "syllog.errors",
    "ZeroShotRuleClassifier": "syllog.induce.estimator",
    "choose_threshold": "syllog.explain",
    "diff": "syllog.explain",
    "fit_with_report": "syllog.report.reviewed_fit",
    "fit_with_threshold": "syllog.explain",
    "minimal_sufficient_explanation": "syllog.explain",
    "read_table": "syllog.tables",
    "rule_impact_df": "syllog.explain",
    "suggest_rule_counterfactuals": "syllog.explain",
    "write_report": "syllog.report.review",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'syllog' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
