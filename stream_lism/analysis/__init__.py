"""From a ledger and a scope to sized itemsets, and how they differ by place and time."""
