"""Which pairs of items go together: evidence, consistency and denoising."""
