"""From feeds and files to baskets, under one set of rules."""
