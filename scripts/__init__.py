"""Tools for developing stream-lism. They are not part of the package."""
