"""Baskets from files, data frames and matrices, and results to files."""
