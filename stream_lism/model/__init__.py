"""The public values and errors, which every other package shares."""
