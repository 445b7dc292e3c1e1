"""Baskets as arrays, and the one set of rules that messages, files and Python values go through."""
