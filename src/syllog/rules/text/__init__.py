"""The rule language as text: its parser and its printer."""
