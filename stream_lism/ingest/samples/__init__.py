"""Sample baskets for `stream-lism demo`."""
