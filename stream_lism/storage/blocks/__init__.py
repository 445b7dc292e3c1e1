"""The packed, immutable form in which counts and baskets are stored."""
