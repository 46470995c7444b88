"""Benchmarks beside other learners. Each runs as `python -m benchmarks.<name>`."""
