"""Judging itemsets and suggestions on baskets that they were not learnt from."""
