"""The counted baskets and their pair counts, partition by partition."""
