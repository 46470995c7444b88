"""Finding the table in a grid of text: its header, its rows, and what is neither."""
