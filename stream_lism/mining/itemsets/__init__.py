"""From links to itemsets: discovery, order, support and ids."""
