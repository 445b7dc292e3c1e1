"""An item's related items and substitutes."""
