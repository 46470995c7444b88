"""Why a rule set gave one row its prediction, and the reason codes of many rows."""
