"""Checking and simplifying statements into the one form in which a rule set is kept."""
