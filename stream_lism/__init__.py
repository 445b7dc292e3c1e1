"""Find the shopping intents behind baskets, in a file or in a live feed."""
