"""The queries, written once for the running service and for baskets at hand."""
