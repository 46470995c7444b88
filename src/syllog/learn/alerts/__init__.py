"""Alert rules: a few rules that each stand alone, and together stay within a budget."""
