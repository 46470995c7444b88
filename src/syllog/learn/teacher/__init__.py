"""The ensemble that rules are fitted to where labels are few or noisy, and its extra rows."""
