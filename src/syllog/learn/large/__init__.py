"""Tables too large to search whole: a sample gives the rules, and SQL over all rows fits them."""
