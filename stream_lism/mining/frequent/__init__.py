"""Frequent itemsets, found with Eclat, and the association rules that follow from them."""
