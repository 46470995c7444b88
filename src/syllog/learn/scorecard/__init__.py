"""Scorecards: rules on one column each, whose weights are whole points."""
