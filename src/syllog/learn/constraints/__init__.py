"""What the user demands of a fit: constraints on new rules, and rules to start from."""
