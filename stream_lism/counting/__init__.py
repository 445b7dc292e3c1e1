"""The paper's first stage: counts that add up, their packed form, and views over time."""
