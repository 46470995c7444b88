"""Reading a column of text as numbers, dates, booleans or categories."""
