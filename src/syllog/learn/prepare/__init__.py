"""Preparing a table for learning: its checks, identifiers, weights and bins."""
