"""Reasoning with truth bounds, forwards and backwards."""
