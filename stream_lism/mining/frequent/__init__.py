"""Frequent itemsets and association rules, pruned by the A-priori property."""
