"""The experiments of the NRI paper, for zero-shot induction and its peers."""
