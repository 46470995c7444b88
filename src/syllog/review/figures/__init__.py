"""The figures that a report shows."""
