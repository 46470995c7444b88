"""The search itself: proposing rules, weighing them, and choosing among them."""
