"""Baskets from files, data frames and matrices."""
