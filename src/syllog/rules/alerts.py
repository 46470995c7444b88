"""Telling a model of alert rules from other rule sets."""

from syllog.rules.formula import Formula, Predicate
from syllog.rules.ruleset import RuleSet


def alerts_of(rules: RuleSet) -> list[Formula] | None:
    """The conditions of a model's alert rules, or None if it is another kind of model.

    A model is one of alerts if its only score rule raises the positive class where a head holds.
    """
    if rules.positive is None or len(rules.score_rules) != 1:
        return None
    own = [rule for rule in rules.implications if Predicate(rule.head) == rules.conditions[0]]
    weights = dict(rules.score_rules[0].weights)
    raises = 2 * weights.get(rules.positive, 0) > sum(weights.values())
    is_plain = all(not rule.negated and rule.confidence == 1 for rule in own)
    return [rule.body for rule in own] if own and raises and is_plain else None


def alert_code(place: int) -> str:
    """The code that tables and reasons give the alert rule in this place of `alerts_of`."""
    return f"A{place + 1}"
