"""What a fit minimises. `protocol.py` says what an objective owns, and each has one file."""
