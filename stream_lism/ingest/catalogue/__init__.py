"""The optional table of products: their names and their categories."""
