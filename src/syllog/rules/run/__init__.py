"""Running a rule set on the rows of a table."""
