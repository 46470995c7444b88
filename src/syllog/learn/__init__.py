"""Learning rules from a table by search."""
