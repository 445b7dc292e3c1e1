"""From a feed's messages to baskets: mappings, line assembly, registries, the catalogue."""
