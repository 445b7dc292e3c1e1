"""The published results, which the worker replaces in one step."""
