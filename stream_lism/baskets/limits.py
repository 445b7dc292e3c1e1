"""The sizes past which a basket is refused or set apart."""

MAX_ITEM_LENGTH = 500
MAX_BASKET_ITEMS = 5_000

# A larger basket is a restocking order. It is counted exactly, but apart from the rest.
LARGEST_ORDINARY_BASKET = 100
