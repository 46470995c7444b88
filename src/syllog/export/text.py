"""The text of the rules that an export carries for its readers."""

from syllog.rules import RuleSet


def rules_text(rules: RuleSet) -> str:
    """The target and the rules, without the lines that describe the training data.

    An export travels further than its model, so it lists no category or range that no rule needs.
    """
    lines = str(rules).split("\n")
    kept = (line for line in lines if line.startswith("@target") or not line.startswith("@"))
    return "\n".join(kept).strip()
