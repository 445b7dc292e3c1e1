"""What the output topic carries, and how one version of the itemsets differs from the last."""
