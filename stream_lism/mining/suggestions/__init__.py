"""Cart completion: a model fitted to the counts, and the ranking that reads it."""
