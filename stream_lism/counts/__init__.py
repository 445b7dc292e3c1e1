"""The paper's first stage: counts that add up, and views of them over time."""
