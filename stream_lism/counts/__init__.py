"""The paper's first stage: counts that add up, and their sums over a window of time."""
