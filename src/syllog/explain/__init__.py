"""Explanations that are recomputations, for rule sets and networks alike."""

from syllog.explain.impacts import minimal_sufficient_explanation, pruning_curve, rule_impact_df
from syllog.explain.interventions import Outcome, intervene
from syllog.explain.posthoc import Report, SoftLogitANDPosthocExplainer
from syllog.explain.suggestions import suggest_rule_counterfactuals

__all__ = [
    "Outcome",
    "Report",
    "SoftLogitANDPosthocExplainer",
    "intervene",
    "minimal_sufficient_explanation",
    "pruning_curve",
    "rule_impact_df",
    "suggest_rule_counterfactuals",
]
