"""A network's rules in words."""
