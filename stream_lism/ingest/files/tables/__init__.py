"""From rows and columns, whatever held them, to baskets."""
