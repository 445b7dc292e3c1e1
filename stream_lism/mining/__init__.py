"""From counts to logical itemsets: the paper's consistency, denoising and discovery stages."""
