"""Explanations that are recomputations, for rule sets and networks alike."""

from syllog.explain.counterfactuals import Counterfactual, Counterfactuals, cheapest_changes
from syllog.explain.differences import Difference, diff
from syllog.explain.explanation import Contribution, Explanation
from syllog.explain.impacts import minimal_sufficient_explanation, pruning_curve, rule_impact_df
from syllog.explain.interventions import Outcome, intervene
from syllog.explain.posthoc import Report, SoftLogitANDPosthocExplainer
from syllog.explain.reasons import ReasonCoder, reason_codes
from syllog.explain.suggestions import suggest_rule_counterfactuals
from syllog.explain.thresholds import choose_threshold, fit_with_threshold

__all__ = [
    "Contribution",
    "Counterfactual",
    "Counterfactuals",
    "Difference",
    "Explanation",
    "Outcome",
    "ReasonCoder",
    "Report",
    "SoftLogitANDPosthocExplainer",
    "cheapest_changes",
    "choose_threshold",
    "diff",
    "fit_with_threshold",
    "intervene",
    "minimal_sufficient_explanation",
    "pruning_curve",
    "reason_codes",
    "rule_impact_df",
    "suggest_rule_counterfactuals",
]
